/* SPDX-License-Identifier: MIT */
/* What the tracker knows of a task that makes calls, in the form that source/calls.h takes. */
#pragma once

#include "tracefs/tracker.h"

/* The state of --slow for one task. */
struct slow_task {
	struct span_thread thread;
	struct culprits culprits[CULPRIT_ROLES];
	u64 asleep_since;
	bool waits_for_work; /* its system call is one whose sleeps are idle */
};

/* NULL without --slow. */
static inline struct slow_task *slow_task_of(const struct tracker *tracker, struct task *task)
{
	return task && tracker->views[VIEW_SLOW] ? task_state(tracker, task, VIEW_SLOW) : NULL;
}

static inline struct calling_thread calling_thread_of(const struct tracker *tracker,
						      struct task *task, u64 time)
{
	const struct slow_task *slow = slow_task_of(tracker, task);

	return (struct calling_thread){
		.who = task->group->who,
		.comm = task->group->comm,
		.thread_comm = task->comm,
		.tid = task->tid,
		.clock_ns = clock_read(&task->clock, time),
		.slow = slow ? &slow->thread : NULL,
		.culprits = { slow ? &slow->culprits[CULPRIT_HOLDER] : NULL,
			      slow ? &slow->culprits[CULPRIT_WAKER] : NULL },
		.chain = tracker->views[VIEW_CHAIN] ? task_state(tracker, task, VIEW_CHAIN) : NULL,
	};
}
