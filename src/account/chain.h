/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state machine that follows one thread through the steps of a chain. Steps count from 0. */
#pragma once

#include "account/span.h"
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

/* The lengths of abandoned chains up to their last steps, and of those open at the run's end. */
#define ABANDONED_CHAINS subject_of(SUBJECT_CHAIN, 0, 1)
#define OPEN_CHAINS subject_of(SUBJECT_CHAIN, 0, 2)

SUBPROGRAM int chain_time_stage(const struct stepped_span *chain, u32 step_count, u64 stage,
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
		   (struct sample){ sat_sub(chain->passed.times[masked_index(to, MAX_STEPS)],
					    chain->passed.times[masked_index(from, MAX_STEPS)]) });
	return 0;
}

/* The stages go in one batch, so that they all have the same count in every interval. */
BPF_HOST_INLINE void chain_complete(const struct stepped_span *chain, u32 step_count)
{
	struct tally_batch batch = { 0 };

	tally_begin(&batch);
	for (u32 stage = 0; stage < MAX_STEPS && stage < step_count; stage++)
		chain_time_stage(chain, step_count, stage, batch.buffer);
	tally_end(&batch);
}

/* A chain is counted as abandoned once, at the first step that it missed. */
BPF_HOST_INLINE void chain_count_abandoned(struct stepped_span *chain)
{
	if (!chain->abandoned)
		tally_count(chain->tally,
			    (struct destination){ chain_subject(chain->passed.count) }, 1);
	chain->abandoned = true;
}

/* Ends the open chain, if there is one. Unless it has had all its steps, it is abandoned. */
BPF_HOST_INLINE void chain_end(struct stepped_span *chain, u32 step_count)
{
	if (!chain || !chain->passed.count)
		return;
	if (chain->passed.count < step_count)
		chain_count_abandoned(chain);
	if (chain->abandoned)
		tally_time(chain->tally,
			   (struct destination){ ABANDONED_CHAINS, stage_scale(STAGE_TOTAL) },
			   (struct sample){ stepped_span_length(chain) });
	else
		chain_complete(chain, step_count);
	span_end_stepped(chain);
	chain->passed.count = chain->abandoned = 0;
}

/* Goes on to the first of @steps that has not been passed. There must be one. */
SUBPROGRAM int chain_advance(struct stepped_span *chain, u32 steps, u64 now)
{
	for (int skipped = 0; chain && skipped < MAX_STEPS; skipped++) {
		u32 step = masked_index(chain->passed.count, MAX_STEPS);

		if (steps >> step & 1) {
			chain->passed.times[step] = now;
			chain->passed.count++;
			break;
		}
		chain_count_abandoned(chain);
		chain->passed.times[step] = chain->passed.times[masked_index(step - 1, MAX_STEPS)];
		chain->passed.count++;
	}
	return 0;
}

/*
 * Applies a hit of a point probe, which can stand for several steps. A step that the chain has
 * already passed is ignored, except that the first step restarts the chain. A step beyond the
 * awaited one shows that a step was skipped, and the chain is abandoned.
 */
SUBPROGRAM int chain_take_hit(struct stepped_span *chain, u32 step_count, u64 cookie, u64 now)
{
	u32 steps = hit_index(cookie) & ((1U << MAX_STEPS) - 1), step;

	if (!chain)
		return 0;
	step = masked_index(chain->passed.count, MAX_STEPS);
	/* A hit that restarts the chain stands for a later step only if that is the awaited one. */
	if (step && steps >> step && (steps >> step & 1 || !(steps & 1))) {
		bool was_abandoned = chain->abandoned;

		chain_advance(chain, steps, now);
		span_note_step(chain, false, now);
		if (chain->passed.count < step_count && !(was_abandoned && steps & 1))
			return 0;
	} else if (!(steps & 1)) {
		return 0;
	}
	chain_end(chain, step_count);
	if (steps & 1) {
		tally_count(chain->tally, (struct destination){ chain_subject(0) }, 1);
		chain->passed.times[0] = now;
		chain->passed.count = 1;
		span_note_step(chain, true, now);
	}
	return 0;
}
