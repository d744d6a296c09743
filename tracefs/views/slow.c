// SPDX-License-Identifier: MIT
/* --slow on ftrace: keeps each task's counters, and takes its system calls. */
#include "stats/call_class.h"
#include "tracefs/calls.h"

static int on_transition(struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct slow_task *slow = slow_task_of(tracker, task);
	struct span_thread *thread = &slow->thread;

	if (transition->from != THREAD_SLEEPING) {
		slow->asleep_since = transition->time;
		return 0;
	}
	thread->open_sleep_kind = (task->stopped ? SLEEP_STOPPED : SLEEP_UNKNOWN) |
				  (slow->waits_for_work ? KIND_IDLE : 0);
	thread->open_sleep_ns = sat_sub(transition->time, slow->asleep_since);
	if (transition->to == THREAD_SLEEPING)
		return 0;
	spent_add_sleep(&thread->spent, (u32)thread->open_sleep_kind, thread->open_sleep_ns);
	thread->open_sleep_ns = 0;
	return 0;
}

static int on_interrupted(struct tracker *tracker, struct task *task, u64 ns)
{
	spent_add(&slow_task_of(tracker, task)->thread.spent, SPENT_INTERRUPTS, ns);
	return 0;
}

static int on_culprit(struct tracker *tracker, struct task *task, enum culprit_role role,
		      const struct culprit *culprit)
{
	struct slow_task *slow = slow_task_of(tracker, task);

	culprits_add(&slow->culprits[role], culprit, &slow->thread);
	return 0;
}

/*
 * No trace record says what a descriptor is, or what a futex is for. A call is left out only if its
 * arguments alone show that it waits for work.
 */
static int on_syscall_entry(struct tracker *tracker, struct task *task,
			    const struct sleep_facts *facts, u64 time)
{
	enum call_class class = call_class_of(call_classes(), facts);
	struct slow_task *slow = slow_task_of(tracker, task);

	if (!config_has_syscall_spans(tracker->config))
		return 0;
	slow->waits_for_work = class == CLASS_FUTEX ? futex_use_of(facts->args) == FUTEX_PARKS :
						      reason_in_call(facts, class) & KIND_IDLE;
	span_mark(&slow->thread, MARK_CALL, time);
	return 0;
}

static int on_syscall(struct tracker *tracker, struct task *task, u64 subject, struct sample sample,
		      u64 time)
{
	const struct span_thread *thread = &slow_task_of(tracker, task)->thread;
	struct calling_thread calling;

	if (!config_has_syscall_spans(tracker->config))
		return 0;
	calling = calling_thread_of(tracker, task, time);
	return calls_take(
		&tracker->reporter, &calling,
		(struct timed_call){ subject, time - sample.ns, sample.ns, sample.oncpu_ns },
		&thread->marks[MARK_CALL].spent, &thread->spent);
}

const struct trace_view slow_trace_view = {
	.task_size = sizeof(struct slow_task),
	.on_transition = on_transition,
	.on_interrupted = on_interrupted,
	.on_culprit = on_culprit,
	.on_syscall_entry = on_syscall_entry,
	.on_syscall = on_syscall,
};
