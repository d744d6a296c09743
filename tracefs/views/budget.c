// SPDX-License-Identifier: MIT
/* The budget on ftrace: how long each thread lives, and the length of each wait. */
#include "tracefs/tasks.h"

struct budget_task {
	u64 counted_to; /* its life is counted up to here */
	u64 waited_ns;	/* of its present wait */
	u64 longest_wait_ns;
};

static int on_transition(struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct budget_task *budget = task_state(tracker, task, VIEW_BUDGET);
	u64 waited_ns = budget->waited_ns + transition->wait_ns;
	struct distribution *waits;

	/* A new task's life begins at its first wake-up. */
	if (!budget->counted_to && task->born_at)
		budget->counted_to = transition->time;
	budget->waited_ns = transition->to == THREAD_RUNNABLE ? waited_ns : 0;
	if (transition->to != THREAD_RUNNING || transition->from != THREAD_RUNNABLE ||
	    transition->time < tracker->started)
		return 0;
	budget->longest_wait_ns = max_u64(budget->longest_wait_ns, waited_ns);
	waits = ledger_latencies(tracker->ledger, subject_of(SUBJECT_WAIT, 0, 0));
	return waits ? distribution_add(waits, (struct sample){ .ns = waited_ns },
					(struct linear_scale){ 0 }) :
		       -ENOMEM;
}

static int on_checkpoint(struct tracker *tracker, struct task *task, u64 time)
{
	struct budget_task *budget = task_state(tracker, task, VIEW_BUDGET);
	u64 from = max_u64(max_u64(budget->counted_to, task->born_at),
			   task_counted_since(tracker, task));
	u64 usual[BIN_SUMS] = { [BUDGET_THREAD_NS] = sat_sub(time, from) };
	u64 longest[BIN_SUMS] = { [BUDGET_LONGEST_WAIT_NS] = budget->longest_wait_ns };

	budget->counted_to = max_u64(budget->counted_to, time);
	budget->longest_wait_ns = 0;
	if (task_add_sums(tracker, task, VIEW_BUDGET, BUDGET_USUAL, usual))
		return -ENOMEM;
	return task_add_sums(tracker, task, VIEW_BUDGET, BUDGET_PEAKS, longest);
}

const struct trace_view budget_trace_view = {
	.task_size = sizeof(struct budget_task),
	.on_transition = on_transition,
	.on_checkpoint = on_checkpoint,
};
