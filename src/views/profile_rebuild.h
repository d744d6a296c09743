/* SPDX-License-Identifier: MIT */
/* The rebuilder that adds a profile's intervals up to `stack` records. */
#pragma once

#include "records/aggregator.h"
#include "records/profile_parts.h"
#include "records/view.h"

struct profile_rebuild {
	struct stack_book book;
	struct stack_table stacks; /* those of the sums, which outlast the book's generation */
	struct aggregator sums;
};

int profile_rebuild_put(const struct presenter_context *context, const struct record *record);
void profile_rebuild_release(void *state);
