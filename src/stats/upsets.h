/* SPDX-License-Identifier: MIT */
/*
 * Finds upsets: runs of intervals in which the target was held up far more than usual, and after
 * which it recovered. They show the stalls in which no one thread or address stood still.
 */
#pragma once

#include "stats/ledger.h"

/* The whole target's figures over some intervals. */
struct vital_signs {
	u64 ns;
	u64 oncpu_ns;
	u64 switches;
	u64 wait_ns;
	u64 throttled_ns;
	u64 blocked_ns[SLEEP_REASONS];
	u64 requests;
	u64 long_requests; /* as long as a stall, but too short for a usual long poll */
	u64 queued_ns;
	u64 call_ns;
};

/* Those of the ledger's open interval, which has lasted @ns. */
struct vital_signs vital_signs_of(const struct ledger *ledger, u64 ns);

/* All zeros has seen no interval. */
struct upsets {
	u64 elapsed_ns;
	u64 calm_intervals;
	struct vital_signs usual; /* the sum of the latest calm intervals */
	struct vital_signs open;  /* that of the upset so far */
};

/*
 * Takes the next interval. If an upset ended as that began, returns true, and sets @extra to its
 * length and to what its times had beyond the usual.
 */
bool upsets_take(struct upsets *upsets, const struct vital_signs *interval,
		 struct vital_signs *extra);
