// SPDX-License-Identifier: MIT
/* --chain on ftrace: feeds each task's hits to the state machine in account/chain.h. */
#include "account/chain.h"

#include "tracefs/tracker.h"

static int on_point(struct tracker *tracker, struct task *task, u64 cookie, u64 time)
{
	struct chain_state *chain = task_state(tracker, task, VIEW_CHAIN);

	chain->tally = &tracker->tally;
	if (time >= tracker->calls_blind_until)
		chain_take_hit(chain, (u32)tracker->config->plan.steps.count, cookie, time);
	return tracker->tally.error;
}

static int on_exiting(struct tracker *tracker, struct task *task)
{
	chain_abandon(task_state(tracker, task, VIEW_CHAIN));
	return tracker->tally.error;
}

/* Any step may be among the lost records. */
static int on_gap(struct tracker *tracker, u32 cpu, bool scheduler)
{
	struct task *task;

	map_for_each(task, &tracker->members)
		chain_abandon(task_state(tracker, task, VIEW_CHAIN));
	return tracker->tally.error;
}

const struct trace_view chain_trace_view = {
	.task_size = sizeof(struct chain_state),
	.on_gap = on_gap,
	.on_exiting = on_exiting,
	.on_point = on_point,
};
