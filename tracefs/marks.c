// SPDX-License-Identifier: MIT
/* What a hit does for --chain, by the rules of account/chain.h, and for --count. */
#include "tracefs/tracker.h"

static int record_chain(struct ledger *ledger, const struct chain_times *times)
{
	u32 steps = (u32)ledger->plan.steps.count;

	for (u32 stage = 0; stage < steps; stage++)
		if (ledger_time(ledger, stage_subject(stage),
				(struct sample){ chain_stage_ns(times, steps, stage) },
				stage_scale(stage)))
			return -ENOMEM;
	return 0;
}

static int move_chain(struct ledger *ledger, struct task *task, const struct probe_hit *hit)
{
	struct chain_move move =
		chain_advance(&task->awaited, &task->chain, (u32)ledger->plan.steps.count,
			      hit->cookie, hit->time);
	int result = move.completed ? record_chain(ledger, &task->chain) : 0;

	if (move.abandoned_at)
		result |= ledger_count(ledger, chain_subject(move.abandoned_at));
	if (!move.started)
		return result;
	chain_start(&task->awaited, &task->chain, hit->time);
	return result | ledger_count(ledger, chain_subject(0));
}

int marks_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit)
{
	struct ledger *ledger = tracker->config->ledger;
	struct task *task = member_task(tracker, tid);
	int result;

	if (!task || !hit_is(hit, HIT_POINT) || hit->time < tracker->started)
		return 0;
	result = hit->time < tracker->calls_blind_until ? 0 : move_chain(ledger, task, hit);
	for (u32 index = 0; index < ledger->plan.counts.count; index++)
		if (hit_index(hit->cookie & point_count(index)))
			result |= ledger_add_hits(ledger, (struct hits){ task->group->process,
									 { tid, task->comm, tid },
									 index,
									 1,
									 1 });
	return result;
}

int marks_abandon(const struct tracker *tracker, struct task *task)
{
	u32 awaited = task->awaited;

	task->awaited = 0;
	return awaited ? ledger_count(tracker->config->ledger, chain_subject(awaited)) : 0;
}
