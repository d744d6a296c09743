/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that follow one thread through the steps of a chain. Steps count from 0 here. */
#ifndef ACCOUNT_CHAIN_H
#define ACCOUNT_CHAIN_H

#include "account/latency.h"
#include "account/probe.h"

#define MAX_STEPS 16
#define MAX_COUNTS 16

/* Stage N lies between steps N - 1 and N. */
#define STAGE_TOTAL 0

/* Scale 0 is for system calls and functions. */
#define SCALES (1 + MAX_STEPS)

BPF_HOST_INLINE u32 stage_scale(u32 stage)
{
	return 1 + stage;
}

/* With HIT_POINT, a cookie's index has a bit for each step and each count that the probe serves. */
BPF_HOST_INLINE u64 point_step(u32 step)
{
	return HIT_POINT | 1ULL << step;
}

BPF_HOST_INLINE u64 point_count(u32 count)
{
	return HIT_POINT | 1ULL << (MAX_STEPS + count);
}

struct chain_times {
	u64 at[MAX_STEPS];
};

struct chain_move {
	u32 abandoned_at; /* the step that never came, or 0 */
	bool completed;
	bool started; /* the caller does that with chain_start(), once it has read the times */
};

/*
 * @awaited is the thread's next step, or 0 outside a chain. A step that the chain has passed is
 * ignored, unless it is the first; one that lies ahead shows that a step was skipped.
 */
BPF_HOST_INLINE struct chain_move chain_advance(u32 *awaited, struct chain_times *times,
						u32 step_count, u64 cookie, u64 now)
{
	u32 steps = hit_index(cookie) & ((1U << MAX_STEPS) - 1), step = *awaited & (MAX_STEPS - 1);
	struct chain_move move = { 0, false, steps & 1 };

	if (step && steps >> step & 1) {
		times->at[step] = now;
		move.completed = step + 1 >= step_count;
		move.started &= move.completed;
		*awaited = move.completed ? 0 : step + 1;
	} else if (step && (move.started || steps >> step)) {
		move.abandoned_at = step;
		*awaited = 0;
	}
	return move;
}

BPF_HOST_INLINE void chain_start(u32 *awaited, struct chain_times *times, u64 now)
{
	times->at[0] = now;
	*awaited = 1;
}

BPF_HOST_INLINE u64 chain_stage_ns(const struct chain_times *times, u32 step_count, u32 stage)
{
	u32 to = stage == STAGE_TOTAL ? step_count - 1 : stage,
	    from = stage == STAGE_TOTAL ? 0 : stage - 1;

	return sat_sub(times->at[masked_index(to, MAX_STEPS)],
		       times->at[masked_index(from, MAX_STEPS)]);
}

BPF_HOST_INLINE u64 stage_subject(u32 stage)
{
	return subject_of(SUBJECT_STAGE, stage, 0);
}

/* For step 0, which no chain can be abandoned at, this counts those that were started. */
BPF_HOST_INLINE u64 chain_subject(u32 abandoned_at)
{
	return subject_of(SUBJECT_CHAIN, abandoned_at, 0);
}

#endif
