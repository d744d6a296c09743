// SPDX-License-Identifier: MIT
#include "tracefs/scheduler.h"

#include "tracefs/exits.h"
#include "tracefs/slices.h"
#include "tracefs/tasks.h"

/* In sched_switch's prev_state. A task that is still runnable has none of STATE_BITS. */
#define STATE_BITS 0xff
#define STATE_STOPPED 0x0c
#define STATE_DEAD 0x30

#define LEAVING 0x100 /* in the variant of an interrupt event, beside its enum cpu_context */

/* The fields of sched_switch, in the order that its spec below names them. */
enum {
	NEXT_PID,
	PREV_STATE,
	NEXT_COMM,
	PREV_COMM,
};

/*
 * A task can be reaped, and its id given to another, before its last switch. That switch is not the
 * new owner's if the new owner is running elsewhere, or has not begun to exit.
 */
static bool may_have_died(const struct tracker *tracker, const struct task *task)
{
	return task->born_at <= tracker->blind_until || (task->exiting && !task->running_on);
}

static int switch_out(struct tracker *tracker, const struct trace_event *event, u64 state)
{
	const struct trace_record *record = event->record;
	struct task *task = tracker->cpus[record->cpu].task;

	if (task)
		task->stopped = state & STATE_STOPPED;
	if (task && (slices_switch_out(tracker, task, !state, record->time) ||
		     (state && slices_feed(tracker, task, ON_SLEEP, record->cpu, record->time))))
		return -ENOMEM;
	if (!(state & STATE_DEAD))
		return 0;
	if (!task)
		task = task_find(tracker, event->tid);
	return task && may_have_died(tracker, task) ? task_end(tracker, task, record->time) : 0;
}

static int switch_in(struct tracker *tracker, const struct trace_event *event)
{
	const struct trace_record *record = event->record;
	u32 tid = (u32)event_number(event, NEXT_PID);
	struct task *next = member_task(tracker, tid);

	tracker->cpus[record->cpu].tid = tid;
	if (next && slices_switch_in(tracker, next, record->cpu, record->time))
		return -ENOMEM;
	return views_notify(tracker, on_running, record->cpu, tid, event_text(event, NEXT_COMM),
			    record->time, true);
}

static int on_switch(struct tracker *tracker, const struct trace_event *event)
{
	const struct trace_record *record = event->record;
	const struct cpu *cpu = &tracker->cpus[record->cpu];
	u64 state = event_number(event, PREV_STATE) & STATE_BITS;
	struct task *preempted = state ? NULL : cpu->task;
	bool sees = record->time >= cpu->blind_until;

	tracker->switches++;
	if (sees && views_notify(tracker, on_running, record->cpu, event->tid,
				 event_text(event, PREV_COMM), record->time, false))
		return -ENOMEM;
	if (switch_out(tracker, event, state) || (sees && switch_in(tracker, event)))
		return -ENOMEM;
	/* This comes last, so that the views already know which task took the CPU. */
	return preempted ?
		       slices_feed(tracker, preempted, ON_PREEMPTION, record->cpu, record->time) :
		       0;
}

/* A wake-up or a migration, as the spec's variant says. */
static int on_queueing(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 0));
	enum sched_kind kind = event->format->spec.variant;
	u32 cpu = (u32)event_number(event, 1);

	if (!task || task->running_on || cpu >= tracker->cpu_count)
		return 0;
	/* The task has run and slept, unseen, since /proc showed it as runnable. */
	if (kind == ON_WAKEUP && task->unconfirmed && slices_feed(tracker, task, ON_LOSS, cpu, 0))
		return -ENOMEM;
	return slices_feed(tracker, task, kind, cpu, event->record->time);
}

static int on_runtime(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 0));

	return task ? slices_take_runtime(tracker, task, event_number(event, 1),
					  event->record->time) :
		      0;
}

static int on_edge(struct tracker *tracker, const struct trace_event *event)
{
	enum cpu_edge edge = event->format->spec.variant & LEAVING ? EDGE_LEAVE : EDGE_ENTER;
	enum cpu_context context = event->format->spec.variant & ~LEAVING;

	if (context == CPU_IRQ && (int)event_number(event, 0) == tracker->timer_irq)
		context = CPU_HRTIMER;
	return slices_interrupt(tracker, event->record->cpu, edge, context, event->record->time);
}

// clang-format off
const struct event_spec scheduler_events[] = {
	{ "sched", "sched_switch", on_switch, 0,
	  { "next_pid", "prev_state", "next_comm", "prev_comm" } },
	{ "sched", "sched_wakeup", on_queueing, ON_WAKEUP, { "pid", "target_cpu" } },
	{ "sched", "sched_wakeup_new", on_queueing, ON_WAKEUP, { "pid", "target_cpu" } },
	{ "sched", "sched_migrate_task", on_queueing, ON_MIGRATION, { "pid", "dest_cpu" } },
	{ "irq", "irq_handler_exit", on_edge, CPU_IRQ | LEAVING, { "irq" } },
	{ "irq", "irq_handler_entry", on_edge, CPU_IRQ, { "irq" } },
	{ "irq", "softirq_exit", on_edge, CPU_SOFTIRQ | LEAVING },
	{ "irq", "softirq_entry", on_edge, CPU_SOFTIRQ },
	{ 0 },
};
// clang-format on

const struct event_spec runtime_events[] = {
	{ "sched", "sched_stat_runtime", on_runtime, 0, { "pid", "runtime" }, .optional = true },
	{ 0 },
};

const struct event_spec local_timer_events[] = {
	{ "irq_vectors", "local_timer_exit", on_edge, CPU_HRTIMER | LEAVING },
	{ "irq_vectors", "local_timer_entry", on_edge, CPU_HRTIMER },
	{ 0 },
};

/* These events' calltime and rettime ignore trace_clock, so the records' timestamps are used. */
const struct event_spec graph_events[] = {
	{ "ftrace", "funcgraph_entry", on_edge, CPU_HRTIMER },
	{ "ftrace", "funcgraph_exit", on_edge, CPU_HRTIMER | LEAVING },
	{ 0 },
};
