// SPDX-License-Identifier: MIT
/* --chain on ftrace: feeds each task's hits to the state machine in account/chain.h. */
#include "tracefs/calls.h"

static struct tracker *tracker_of(const struct chain_state *chain)
{
	return container_of(chain->tally, struct tracker, tally);
}

void chain_note_step(const struct chain_state *chain, bool first, u64 now)
{
	struct task *task = (struct task *)(uintptr_t)chain->thread;
	struct slow_task *slow = slow_task_of(tracker_of(chain), task);

	if (slow)
		span_mark_step(&slow->thread, first, now, clock_read(&task->clock, now));
}

void chain_note_end(const struct chain_state *chain)
{
	struct tracker *tracker = tracker_of(chain);
	struct calling_thread thread =
		calling_thread_of(tracker, (struct task *)(uintptr_t)chain->thread, 0);
	const struct span_thread *slow = thread.slow;

	if (slow &&
	    calls_take(&tracker->reporter, &thread, slow_chain_of(slow, chain->abandoned),
		       &slow->marks[MARK_FIRST_STEP].spent, &slow->marks[MARK_LAST_STEP].spent))
		chain->tally->error = -ENOMEM;
}

static u32 step_count(const struct tracker *tracker)
{
	return (u32)tracker->config->plan.steps.count;
}

static int on_point(struct tracker *tracker, struct task *task, u64 cookie, u64 time)
{
	struct chain_state *chain = task_state(tracker, task, VIEW_CHAIN);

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
	struct calling_thread thread = calling_thread_of(tracker, task, time);

	return calls_take_chain(&tracker->reporter, &thread, time);
}

const struct trace_view chain_trace_view = {
	.task_size = sizeof(struct chain_state),
	.on_gap = on_gap,
	.on_exiting = on_exiting,
	.on_run_end = on_run_end,
	.on_point = on_point,
};
