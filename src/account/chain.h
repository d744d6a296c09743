/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state machine that follows one thread through the steps of a chain. Steps count from 0. */
#pragma once

#include "account/probe.h"
#include "account/tally.h"

/* Stage N lies between steps N - 1 and N. Stage 0 is the whole chain. */
#define STAGE_TOTAL 0

BPF_HOST_INLINE u32 stage_scale(u32 stage)
{
	return 1 + stage;
}

BPF_HOST_INLINE u64 stage_subject(u32 stage)
{
	return subject_of(SUBJECT_STAGE, stage, 0);
}

/*
 * The subject that counts the chains abandoned while they awaited the step @abandoned_at. No chain
 * awaits step 0, so that subject counts the chains that were started.
 */
BPF_HOST_INLINE u64 chain_subject(u32 abandoned_at)
{
	return subject_of(SUBJECT_CHAIN, abandoned_at, 0);
}

/* A thread's progress through the chain. All zeros means that it is outside a chain. */
struct chain_state {
	struct tally *tally;
	u64 awaited; /* the next step, or 0 outside a chain */
	u64 times[MAX_STEPS];
};

SUBPROGRAM int chain_time_stage(const struct chain_state *chain, u32 step_count, u64 stage,
				u32 buffer)
{
	u32 to = stage == STAGE_TOTAL ? step_count - 1 : stage;
	u32 from = stage == STAGE_TOTAL ? 0 : stage - 1;

	if (!chain || stage >= MAX_STEPS)
		return 0;
	tally_time(chain->tally,
		   (struct destination){ .subject = stage_subject(stage),
					 .scale = stage_scale(stage),
					 .buffer = &buffer },
		   (struct sample){ sat_sub(chain->times[masked_index(to, MAX_STEPS)],
					    chain->times[masked_index(from, MAX_STEPS)]) });
	return 0;
}

/* The stages go in one batch, so that they all have the same count in every interval. */
SUBPROGRAM int chain_complete(const struct chain_state *chain, u32 step_count)
{
	struct tally_batch batch = { 0 };

	tally_begin(&batch);
	for (u32 stage = 0; stage < MAX_STEPS && stage < step_count; stage++)
		chain_time_stage(chain, step_count, stage, batch.buffer);
	tally_end(&batch);
	return 0;
}

/* Gives up the open chain, if there is one: a step was skipped, or the thread is exiting. */
BPF_HOST_INLINE void chain_abandon(struct chain_state *chain)
{
	if (chain->awaited)
		tally_count(chain->tally, (struct destination){ chain_subject(chain->awaited) }, 1);
	chain->awaited = 0;
}

/*
 * Applies a hit of a point probe, which can stand for several steps. A step that the chain has
 * already passed is ignored, except that the first step restarts the chain. A step beyond the
 * awaited one shows that a step was skipped, and the chain is abandoned.
 */
SUBPROGRAM int chain_take_hit(struct chain_state *chain, u32 step_count, u64 cookie, u64 now)
{
	u32 steps = hit_index(cookie) & ((1U << MAX_STEPS) - 1), step;

	if (!chain)
		return 0;
	step = masked_index(chain->awaited, MAX_STEPS);
	if (step && steps >> step & 1) {
		chain->times[step] = now;
		chain->awaited = step + 1;
		if (step + 1 < step_count)
			return 0;
		chain->awaited = 0;
		chain_complete(chain, step_count);
	} else if (steps & 1 || steps >> step) {
		chain_abandon(chain);
	}
	if (steps & 1) {
		tally_count(chain->tally, (struct destination){ chain_subject(0) }, 1);
		chain->times[0] = now;
		chain->awaited = 1;
	}
	return 0;
}
