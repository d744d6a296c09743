// SPDX-License-Identifier: MIT
/* Members' slices, interrupts and waits, fed to the rules of account/cpu.h. */
#include "tracefs/tracker.h"

/* sched_switch's prev_state: 0 or a bit above these for a task that is still runnable. */
#define STATE_BITS 0xff
#define STATE_DEAD 0x30

static struct window counted(const struct tracker *tracker, const struct task *task)
{
	return (struct window){ counted_since(tracker, task), WINDOW_OPEN };
}

static int add(struct tracker *tracker, struct task *task, const struct cpu_counters *gain)
{
	bool by_thread = tracker->config->threads;

	if (cpu_counters_empty(gain))
		return 0;
	if (by_thread && !task_need_thread(tracker, task))
		return -ENOMEM;
	return ledger_add_cpu(tracker->ledger, task->group->process,
			      by_thread ? task->thread : NULL, task->cpu, gain);
}

/* Takes the open slice a step further. Returns whether what happens at @time is to be counted. */
static bool step(const struct tracker *tracker, struct cpu *cpu, enum cpu_edge edge,
		 enum cpu_context context, u64 time, struct cpu_counters *gain)
{
	struct window window = counted(tracker, cpu->task);
	u64 from = cpu->slice;

	cpu->slice = cpu_step(from, edge, context, time);
	cpu_charge(gain, from, cpu->slice, window);
	return window_holds(window, time);
}

/* Counts a slice of which one end lies somewhere in @gap. A timer tick would have shown more. */
static void lose_switch(const struct tracker *tracker, struct window gap)
{
	struct losses *lost = &tracker->ledger->lost;

	if (gap.until < tracker->started)
		return;
	lost->counts[LOSS_SWITCHES]++;
	lost->unseen_ns += min_u64(sat_sub(gap.until, gap.since), tracker->tick_ns);
}

/*
 * Charges the wait before a running task's hidden switch-in, and its time from then to its first
 * record. If the switch's time is not known, the time between the two records goes to neither.
 */
static int settle_hidden(struct tracker *tracker, struct task *task)
{
	struct hidden_switch hidden = task->hidden;
	struct window between = hidden.between, window = counted(tracker, task);
	u64 began = min_u64(max_u64(hidden.at, between.since), between.until);
	struct cpu_counters gain = { 0 };

	task->hidden = (struct hidden_switch){ 0 };
	if (!between.until)
		return 0;
	if (hidden.at) {
		cpu_charge(&gain, slice_open(began), slice_open(between.until), window);
		task->clock.ran_ns += between.until - began;
	}
	/* An interval that has ended since may have taken some of that time for a wait. */
	if (!hidden.at || (hidden.ends_wait && hidden.at < task->since))
		lose_switch(tracker,
			    hidden.at ? (struct window){ hidden.at, task->since } : between);
	if (hidden.ends_wait) {
		gain.wait_ns = sat_sub(began, max_u64(task->since, window.since));
		if (blame_settle(tracker, task, began))
			return -ENOMEM;
	}
	return add(tracker, task, &gain);
}

/* Charges the open slice or wait up to @time. */
static int settle(struct tracker *tracker, struct task *task, u64 time)
{
	struct cpu_counters gain = { 0 };

	if (task->state == TASK_RUNNING) {
		if (settle_hidden(tracker, task))
			return -ENOMEM;
		step(tracker, &tracker->cpus[task->cpu], EDGE_NONE, CPU_RUN, time, &gain);
	} else if (task->state != TASK_ASLEEP) {
		gain.wait_ns = sat_sub(time, max_u64(task->since, counted(tracker, task).since));
		task->since = max_u64(task->since, time);
		if (blame_settle(tracker, task, time))
			return -ENOMEM;
	}
	return add(tracker, task, &gain);
}

/* A wait that begins while any CPU is blind could end unseen, so it is not followed. */
static void begin_wait(const struct tracker *tracker, struct task *task, u32 cpu, u64 time)
{
	task->state = time < tracker->blind_until ? TASK_ASLEEP : TASK_WAITING;
	task->since = time;
	task->cpu = cpu;
	blame_wait_begins(tracker, task, time);
}

/* Forgets a slice whose end was not seen. */
static void drop_slice(struct cpu *cpu)
{
	if (cpu->task) {
		cpu->task->state = TASK_ASLEEP;
		cpu->task->clock.since = 0;
		cpu->task->hidden = (struct hidden_switch){ 0 };
	}
	cpu->task = NULL;
}

static void open_slice(struct tracker *tracker, struct task *task, u32 cpu_id, u64 time)
{
	struct cpu *cpu = &tracker->cpus[cpu_id];

	if (task->state == TASK_RUNNING) {
		lose_switch(tracker,
			    (struct window){ slice_time(tracker->cpus[task->cpu].slice), time });
		drop_slice(&tracker->cpus[task->cpu]);
	}
	task->state = TASK_RUNNING;
	task->cpu = cpu_id;
	cpu->task = task;
	cpu->slice = slice_open(time);
	clock_start(&task->clock, time);
}

void slices_resume(struct tracker *tracker, struct task *task, u64 time)
{
	for (u32 cpu = 0; task->group->member && cpu < tracker->cpu_count; cpu++)
		if (tracker->cpus[cpu].tid == task->tid && !tracker->cpus[cpu].task)
			open_slice(tracker, task, cpu, time);
}

int slices_suspend(struct tracker *tracker, struct task *task, u64 time)
{
	int result = settle(tracker, task, time);

	if (task->state == TASK_RUNNING)
		tracker->cpus[task->cpu].task = NULL;
	task->state = TASK_ASLEEP;
	return result;
}

/* Every record says who was running, which shows up the switches that the kernel did not record. */
int slices_observe(struct tracker *tracker, const struct trace_event *event)
{
	const struct trace_record *record = event->record;
	struct cpu *cpu = &tracker->cpus[record->cpu];
	struct window between = { cpu->heard_at, record->time };
	bool knew = cpu->tid != NO_TID, waited;
	struct task *task;

	cpu->heard_at = record->time;
	if (cpu->tid == event->tid || record->time < cpu->blind_until)
		return 0;
	cpu->tid = event->tid;
	task = member_task(tracker, event->tid);
	/* A thread that execs trades ids with the main thread, in the middle of a slice. */
	if (task && cpu->task && task->group == cpu->task->group &&
	    (task == cpu->task || task->group->execer))
		return 0;
	if (knew && cpu->task)
		lose_switch(tracker, between);
	drop_slice(cpu);
	if (!task)
		return 0;
	waited = task->state == TASK_WAITING;
	open_slice(tracker, task, record->cpu,
		   !knew && task->state == TASK_RUNNABLE && task->cpu == record->cpu ?
			   task->since :
			   record->time);
	if (waited)
		between.since = min_u64(max_u64(between.since, task->since), between.until);
	task->hidden = knew ? (struct hidden_switch){ between, task->hidden.at, waited } :
			      (struct hidden_switch){ 0 };
	return task->hidden.at ? settle_hidden(tracker, task) : 0;
}

/*
 * The scheduler reports how long a task has run since the last such report, or since its switch-in.
 * So the first report after a hidden switch-in gives its time. It can come from another CPU.
 */
static int on_runtime(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 0));

	if (!task || task->hidden.at ||
	    (task->state == TASK_RUNNING && !task->hidden.between.until))
		return 0;
	task->hidden.at = sat_sub(event->record->time, event_number(event, 1));
	return task->state == TASK_RUNNING ? settle_hidden(tracker, task) : 0;
}

static int close_slice(struct tracker *tracker, struct cpu *cpu, bool preempted, u64 time)
{
	struct task *task = cpu->task;
	struct cpu_counters gain = { 0 };

	if (settle_hidden(tracker, task))
		return -ENOMEM;
	if (step(tracker, cpu, EDGE_NONE, CPU_RUN, time, &gain))
		cpu_count_switch(&gain, preempted);
	clock_stop(&task->clock, time);
	drop_slice(cpu);
	return add(tracker, task, &gain);
}

int slices_end_early(struct tracker *tracker, struct task *task, u64 time)
{
	return task->exiting && task->state == TASK_RUNNING ?
		       close_slice(tracker, &tracker->cpus[task->cpu], false, time) :
		       0;
}

/*
 * A task can be reaped, and its id given to another, before its last switch. That switch is not the
 * new owner's if the new owner is running elsewhere, or has not begun to exit.
 */
static bool may_have_died(const struct tracker *tracker, const struct task *task)
{
	return task->born_at <= tracker->blind_until ||
	       (task->exiting && task->state != TASK_RUNNING);
}

static int switch_out(struct tracker *tracker, const struct trace_event *event, struct cpu *cpu)
{
	u64 time = event->record->time, state = event_number(event, 1) & STATE_BITS;
	struct task *task = cpu->task;
	int result = task ? close_slice(tracker, cpu, !state, time) : 0;

	if (result || !(state & STATE_DEAD))
		return result;
	task = task ? task : task_find(tracker, event->tid);
	return task && may_have_died(tracker, task) ? task_remove(tracker, task, time) : 0;
}

static int switch_in(struct tracker *tracker, const struct trace_event *event, struct cpu *cpu)
{
	const struct trace_record *record = event->record;
	struct task *next;
	int result = 0;

	cpu->tid = (u32)event_number(event, 0);
	next = member_task(tracker, cpu->tid);
	if (next && next->state != TASK_RUNNING) {
		next->cpu = record->cpu;
		result = settle(tracker, next, record->time);
	}
	if (next) {
		open_slice(tracker, next, record->cpu, record->time);
		next->hidden = (struct hidden_switch){ 0 };
	}
	return result ? result : blame_switch(tracker, event, cpu->tid, event_text(event, 2));
}

static int on_switch(struct tracker *tracker, const struct trace_event *event)
{
	const struct trace_record *record = event->record;
	struct cpu *cpu = &tracker->cpus[record->cpu];
	struct task *preempted = event_number(event, 1) & STATE_BITS ? NULL : cpu->task;
	int result = blame_observe(tracker, event, event_text(event, 3));

	tracker->switches++;
	if (!result)
		result = switch_out(tracker, event, cpu);
	if (!result && record->time >= cpu->blind_until)
		result = switch_in(tracker, event, cpu);
	if (preempted)
		begin_wait(tracker, preempted, record->cpu, record->time);
	return result;
}

/* A task can be woken before it has gone to sleep, or while it is still in a queue. */
static int on_wakeup(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 0));
	u32 cpu = (u32)event_number(event, 1);

	if (task && (task->state == TASK_ASLEEP || task->state == TASK_RUNNABLE) &&
	    cpu < tracker->cpu_count)
		begin_wait(tracker, task, cpu, event->record->time);
	return 0;
}

static int on_migration(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 0));
	u32 cpu = (u32)event_number(event, 1);
	int result;

	if (!task || task->state == TASK_RUNNING || cpu >= tracker->cpu_count)
		return 0;
	result = task->state == TASK_ASLEEP ? 0 : blame_settle(tracker, task, event->record->time);
	task->cpu = cpu;
	if (task->state != TASK_ASLEEP)
		blame_wait_begins(tracker, task, event->record->time);
	return result;
}

static int on_edge(struct tracker *tracker, const struct trace_event *event, enum cpu_edge edge)
{
	struct cpu *cpu = &tracker->cpus[event->record->cpu];
	enum cpu_context context = event->format->spec.variant;
	struct cpu_counters gain = { 0 };

	if (!cpu->task)
		return 0;
	if (context == CPU_IRQ && (int)event_number(event, 0) == tracker->timer_irq)
		context = CPU_HRTIMER;
	if (step(tracker, cpu, edge, context, event->record->time, &gain))
		cpu_count_edge(&gain, edge, context);
	return add(tracker, cpu->task, &gain);
}

static int on_entry(struct tracker *tracker, const struct trace_event *event)
{
	return on_edge(tracker, event, EDGE_ENTER);
}

static int on_leaving(struct tracker *tracker, const struct trace_event *event)
{
	return on_edge(tracker, event, EDGE_LEAVE);
}

int slices_end_interval(struct tracker *tracker, u64 time)
{
	struct task *task;
	int result = 0;

	map_for_each(task, &tracker->members) {
		struct cpu *cpu = &tracker->cpus[task->cpu];

		/* A CPU with no tick records nothing while one task spins on it. */
		if (task->state == TASK_RUNNABLE && cpu->tid == NO_TID && !cpu->blind_until) {
			cpu->tid = task->tid;
			open_slice(tracker, task, task->cpu, task->since);
		}
		result |= settle(tracker, task, time);
	}
	return result;
}

/*
 * Any task's wait may have ended in what was lost, and any process may have begun or ended there.
 */
void slices_gap(struct tracker *tracker, u32 cpu_id, u64 until)
{
	struct cpu *cpu = &tracker->cpus[cpu_id];
	struct task *task;

	drop_slice(cpu);
	blame_gap(tracker, cpu_id);
	cpu->tid = NO_TID;
	cpu->blind_until = max_u64(cpu->blind_until, until);
	tracker->blind_until = max_u64(tracker->blind_until, until);
	map_for_each(task, &tracker->members) {
		if (task->state != TASK_RUNNING)
			task->state = TASK_ASLEEP;
	}
}

const struct event_spec scheduler_events[] = {
	{ "sched",
	  "sched_switch",
	  on_switch,
	  0,
	  { "next_pid", "prev_state", "next_comm", "prev_comm" } },
	{ "sched", "sched_wakeup", on_wakeup, 0, { "pid", "target_cpu" } },
	{ "sched", "sched_wakeup_new", on_wakeup, 0, { "pid", "target_cpu" } },
	{ "sched", "sched_migrate_task", on_migration, 0, { "pid", "dest_cpu" } },
	{ "irq", "irq_handler_exit", on_leaving, CPU_IRQ, { "irq" } },
	{ "irq", "irq_handler_entry", on_entry, CPU_IRQ, { "irq" } },
	{ "irq", "softirq_exit", on_leaving, CPU_SOFTIRQ },
	{ "irq", "softirq_entry", on_entry, CPU_SOFTIRQ },
	{ 0 },
};

const struct event_spec runtime_events[] = {
	{ "sched", "sched_stat_runtime", on_runtime, 0, { "pid", "runtime" }, true },
	{ 0 },
};

const struct event_spec local_timer_events[] = {
	{ "irq_vectors", "local_timer_exit", on_leaving, CPU_HRTIMER },
	{ "irq_vectors", "local_timer_entry", on_entry, CPU_HRTIMER },
	{ 0 },
};

/* Their own calltime and rettime are on another clock; the records' times are on the trace's. */
const struct event_spec graph_events[] = {
	{ "ftrace", "funcgraph_entry", on_entry, CPU_HRTIMER },
	{ "ftrace", "funcgraph_exit", on_leaving, CPU_HRTIMER },
	{ 0 },
};
