/* SPDX-License-Identifier: MIT */
/* The evidence from `stall` records. */
#pragma once

#include "records/aggregator.h"

#define RECENT_STALLS 64

struct stall_window {
	u64 start_ns;
	u64 end_ns;
};

/* All zeros has seen no stall. */
struct stalls {
	u64 count; /* those that overlap count as one */
	u64 ns;
	u64 first_start_ns;
	struct stall_window recent[RECENT_STALLS]; /* none overlaps another */
	size_t recent_count;
	struct record longest; /* it borrows from `copy` */
	struct aggregator copy;
};

/* Takes a `stall` record. Returns 0 or -ENOMEM. */
int stalls_add(struct stalls *stalls, const struct record *stall);

/* The mean time from the start of one stall to that of the next. */
u64 stalls_period_ns(const struct stalls *stalls);
