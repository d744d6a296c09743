// SPDX-License-Identifier: MIT
/* What a hit does for --chain, by the rules of account/chain.h, and for --count. */
#include "tracefs/tracker.h"

static int record_chain(const struct tracker *tracker, const struct chain_times *times)
{
	u32 steps = (u32)tracker->config->plan.steps.count;

	for (u32 stage = 0; stage < steps; stage++)
		if (ledger_time(tracker->ledger, stage_subject(stage),
				(struct sample){ chain_stage_ns(times, steps, stage) },
				tracker->config->scales[stage_scale(stage)]))
			return -ENOMEM;
	return 0;
}

static int move_chain(const struct tracker *tracker, struct task *task, const struct probe_hit *hit)
{
	struct chain_move move =
		chain_advance(&task->awaited, &task->chain, (u32)tracker->config->plan.steps.count,
			      hit->cookie, hit->time);
	int result = move.completed ? record_chain(tracker, &task->chain) : 0;

	if (move.abandoned_at)
		result |= ledger_count(tracker->ledger, chain_subject(move.abandoned_at), 1);
	if (!move.started)
		return result;
	chain_start(&task->awaited, &task->chain, hit->time);
	return result | ledger_count(tracker->ledger, chain_subject(0), 1);
}

int marks_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit)
{

	struct task *task = member_task(tracker, tid);
	int result;

	if (!task || !hit_is(hit, HIT_POINT) || hit->time < tracker->started)
		return 0;
	result = hit->time < tracker->calls_blind_until ? 0 : move_chain(tracker, task, hit);
	for (u32 index = 0; index < tracker->config->plan.counts.count; index++)
		if (hit_index(hit->cookie & point_count(index)))
			result |= task_need_thread(tracker, task) ?
					  aggregate_add(&tracker->ledger->aggregates[VIEW_COUNT],
							(struct aggregate_key){
								.process = task->group->process,
								.thread = task->thread,
								.dimension = index },
							&(u64){ 1 }, 1) :
					  -ENOMEM;
	return result;
}

int marks_abandon(const struct tracker *tracker, struct task *task)
{
	u32 awaited = task->awaited;

	task->awaited = 0;
	return awaited ? ledger_count(tracker->ledger, chain_subject(awaited), 1) : 0;
}
