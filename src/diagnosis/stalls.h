/* SPDX-License-Identifier: MIT */
/* The evidence from `stall` records, and the finding that it gives. */
#pragma once

#include "records/aggregator.h"

/* All zeros has seen no stall. */
struct stalls {
	u64 count; /* those that overlap count as one */
	u64 ns;
	u64 first_start_ns;
	u64 last_start_ns;
	u64 last_end_ns;
	struct record longest; /* it borrows from `copy` */
	struct aggregator copy;
};

/* Takes a `stall` record. Returns 0 or -ENOMEM. */
int stalls_add(struct stalls *stalls, const struct record *stall);
