/* SPDX-License-Identifier: MIT */
/* The table of groups, and the line about the machine that comes before it. */
#pragma once

#include "records/aggregator.h"
#include "records/view.h"

extern const struct layout group_layouts[];

/* Its state is a struct aggregator. */
int present_groups(const struct presenter_context *context, const struct record *record);
