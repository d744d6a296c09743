/* SPDX-License-Identifier: MIT */
/* The rebuilder that makes `slowest` and `call_budget` records from the log and the intervals. */
#pragma once

#include "records/aggregator.h"
#include "records/view.h"

struct slow_rebuild {
	struct vec slowest;
	struct aggregator budgets;
	bool has_slowest; /* the run was cut off after it had saved some */
	bool has_budgets;
};

/* The last two arguments are the types of the records to make. Returns 0 or -ENOMEM. */
int slow_rebuild_put(const struct presenter_context *context, const struct record *record,
		     const struct record_type *slowest_type, const struct record_type *budget_type);
void slow_rebuild_release(void *state);
