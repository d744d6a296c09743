/* SPDX-License-Identifier: MIT */
/* The presenter that makes the summary's table of the profile's heaviest functions. */
#pragma once

#include "records/view.h"

struct profile_table {
	struct vec activities;
	struct map by_name;
	u64 stacks; /* the number of records so far */
	u64 samples;
	u64 incomplete_samples;
};

int profile_table_put(const struct presenter_context *context, const struct record *record);
void profile_table_release(void *state);
