// SPDX-License-Identifier: MIT
/* Sleeps on ftrace. No trace record gives a sleep's reason, unless the task was stopped. */
#include "account/sleep.h"

#include "tracefs/tasks.h"

struct sleep_task {
	u64 since;	/* when its sleep began */
	u64 counted_to; /* that sleep is counted up to here */
};

static u32 kind_of(const struct task *task)
{
	return task->stopped ? SLEEP_STOPPED : SLEEP_UNKNOWN;
}

static int on_transition(struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct sleep_task *sleep = task_state(tracker, task, VIEW_SLEEP);
	u64 time = transition->time, counted_since = task_counted_since(tracker, task);
	u64 sums[BIN_SUMS] = { 0 };

	if (transition->from != THREAD_SLEEPING) {
		if (transition->to == THREAD_SLEEPING)
			sleep->since = sleep->counted_to = time;
		return 0;
	}
	/* If records were lost, nothing says how long the sleep went on. */
	if (transition->to == THREAD_UNKNOWN || time < counted_since)
		return 0;
	sums[SLEEP_BLOCKED_NS] = sat_sub(time, max_u64(sleep->counted_to, counted_since));
	sums[SLEEP_COUNT] = transition->to != THREAD_SLEEPING;
	sleep->counted_to = max_u64(sleep->counted_to, time);
	if (task_add_sums(tracker, task, VIEW_SLEEP, kind_of(task), sums))
		return -ENOMEM;
	if (transition->to == THREAD_SLEEPING)
		return 0;
	return views_notify(tracker, on_sleep_end, task, kind_of(task),
			    sat_sub(time, max_u64(sleep->since, counted_since)), time);
}

static int on_listing(struct tracker *tracker, struct task *task, struct sleeper *sleeper, u64 time)
{
	const struct sleep_task *sleep = task_state(tracker, task, VIEW_SLEEP);

	sleeper->asleep = task->sched.state == THREAD_SLEEPING;
	sleeper->kind = sleeper->asleep ? kind_of(task) : SLEEP_UNKNOWN;
	sleeper->for_ns = sat_sub(time, sleep->since);
	return 0;
}

const struct trace_view sleep_trace_view = {
	.task_size = sizeof(struct sleep_task),
	.on_transition = on_transition,
	.on_listing = on_listing,
};
