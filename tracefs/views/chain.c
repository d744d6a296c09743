// SPDX-License-Identifier: MIT
/* --chain on ftrace: feeds each task's hits to the state machine in account/chain.h. */
#include "account/chain.h"
#include "tracefs/spans.h"

static u32 step_count(const struct tracker *tracker)
{
	return (u32)tracker->config->plan.steps.count;
}

static int on_point(struct tracker *tracker, struct task *task, u64 cookie, u64 time)
{
	struct stepped_span *chain = task_state(tracker, task, VIEW_CHAIN);

	chain->tally = &tracker->tally;
	chain->thread = (uintptr_t)task;
	if (time >= tracker->calls_blind_until)
		chain_take_hit(chain, step_count(tracker), cookie, time);
	return tracker->tally.error;
}

static int on_exiting(struct tracker *tracker, struct task *task)
{
	chain_end(task_state(tracker, task, VIEW_CHAIN), step_count(tracker));
	return tracker->tally.error;
}

/* Any step may be among the lost records. */
static int on_gap(struct tracker *tracker, u32 cpu, bool scheduler)
{
	struct task *task;

	map_for_each(task, &tracker->members)
		chain_end(task_state(tracker, task, VIEW_CHAIN), step_count(tracker));
	return tracker->tally.error;
}

static int on_run_end(struct tracker *tracker, struct task *task, u64 time)
{
	struct span_owner thread = span_owner_of(tracker, task, time);

	return spans_take_open_stepped(&tracker->reporter, &thread,
				       task_state(tracker, task, VIEW_CHAIN), time);
}

const struct trace_view chain_trace_view = {
	.task_size = sizeof(struct stepped_span),
	.on_gap = on_gap,
	.on_exiting = on_exiting,
	.on_run_end = on_run_end,
	.on_point = on_point,
};
