/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A yardstick is fixed work that procstat times where and when the target runs. With it, a
 * comparison can tell the target's changes from those in the machine's speed. A guest has no other
 * way to see what its host's other guests do to it.
 */
#pragma once

#include "account/types.h"

enum yardstick {
	/* A loop, which is slower at a lower clock rate, or if another thread shares the core. */
	YARDSTICK_LOOP,
	/* The hook for a switch to a member on a CPU that none has used of late. It waits for the
	 * caches to fill again, as the member is about to. */
	YARDSTICK_COLD,
	YARDSTICKS,
};

struct yardstick_sums {
	u64 ns;
	u64 count;
};

/* Beats are instants about 1 ms apart. No round period keeps in step with them. */
#define BEAT_SHIFT 20
#define MOST_BEATS 10	   /* as in the longest tick; a slice whose end was missed has far more */
#define MOST_COLD_NS 10000 /* a longer hook was interrupted, or had a new thread to add */

/* The loop counts once for each beat that a slice passes, so its mean is over on-CPU time. */
BPF_HOST_INLINE u64 beats_between(u64 from, u64 to)
{
	return min_u64(sat_sub(to >> BEAT_SHIFT, from >> BEAT_SHIFT), MOST_BEATS);
}

/* Whether a loop that took @ns was interrupted. No change of speed makes it four times the mean. */
BPF_HOST_INLINE bool loop_was_interrupted(const struct yardstick_sums *sums, u64 ns)
{
	return ns * sums->count > 4 * sums->ns;
}
