// SPDX-License-Identifier: MIT
#include "tracefs/slices.h"

#include "tracefs/tasks.h"
#include "tracefs/spans.h"

/* The time in which @task is counted. */
static struct window counted(const struct tracker *tracker, const struct task *task)
{
	return (struct window){ task_counted_since(tracker, task), WINDOW_OPEN };
}

static int charge(struct tracker *tracker, struct task *task, u32 cpu,
		  const struct cpu_counters *gain)
{
	struct aggregate_key key = { 0 };

	if (cpu_counters_empty(gain))
		return 0;
	if (task_own_key(tracker, task, &key))
		return -ENOMEM;
	return ledger_add_cpu(tracker->ledger, key.process, key.thread, cpu, gain);
}

int slices_feed(struct tracker *tracker, struct task *task, enum sched_kind kind, u32 cpu, u64 time)
{
	struct sched_event event = { .kind = kind,
				     .cpu = cpu,
				     .time = time,
				     .counted_since = counted(tracker, task).since };
	struct transition transition;
	u64 wait_ns;

	/* A wait that begins while any CPU's records are missing could end unseen. */
	if ((kind == ON_WAKEUP || kind == ON_PREEMPTION) && time < tracker->blind_until)
		event.kind = ON_LOSS;
	if (!thread_advance(&task->sched, &event, &transition))
		return 0;
	if (transition.to != transition.from)
		task->unconfirmed = false;
	spans_on_transition(tracker, task, &transition);
	if (views_notify(tracker, on_transition, task, &transition))
		return -ENOMEM;
	/* A wait is charged to the CPU that it ends on, so a migration only carries it along. */
	wait_ns = task->carried_wait_ns + transition.wait_ns;
	task->carried_wait_ns = kind == ON_MIGRATION ? wait_ns : 0;
	if (!wait_ns || kind == ON_MIGRATION)
		return 0;
	return charge(tracker, task, cpu, &(struct cpu_counters){ .wait_ns = wait_ns });
}

static int lose_track(struct tracker *tracker, struct task *task)
{
	return slices_feed(tracker, task, ON_LOSS, task->sched.cpu, 0);
}

static u32 cpu_of(const struct tracker *tracker, const struct task *running)
{
	return (u32)(running->running_on - tracker->cpus);
}

/* Advances an open slice to @time. Returns whether an event at that time is counted. */
static bool advance(struct tracker *tracker, struct cpu *cpu, enum cpu_edge edge,
		    enum cpu_context context, u64 time, struct cpu_counters *gain)
{
	struct window window = counted(tracker, cpu->task);
	u64 from = cpu->slice;

	cpu->slice = slice_advance(from, edge, context, time);
	cpu_charge(gain, from, cpu->slice, window);
	if (from & SLICE_INSIDE)
		spans_add_interrupts(tracker, cpu->task, slice_time(cpu->slice) - slice_time(from));
	return window_holds(window, time);
}

/* Counts a missed switch within @gap. It hides a tick at most: a timer would have shown more. */
static void lose_switch(const struct tracker *tracker, struct window gap)
{
	struct losses *lost = &tracker->ledger->lost;

	if (gap.until < tracker->started)
		return;
	lost->counts[LOSS_SWITCHES]++;
	lost->unseen_ns += min_u64(sat_sub(gap.until, gap.since), tracker->tick_ns);
}

static void detach(struct task *task)
{
	task->running_on->task = NULL;
	task->running_on = NULL;
	task->clock.since = 0;
	task->hidden = (struct hidden_switch){ 0 };
}

/* Forgets a slice whose end was not seen. @task may be NULL. */
static int drop_slice(struct tracker *tracker, struct task *task)
{
	if (!task)
		return 0;
	detach(task);
	return lose_track(tracker, task);
}

/* Gives @task a slice. The caller feeds its switch-in, now or once its time is known. */
static int open_slice(struct tracker *tracker, struct task *task, u32 cpu_id, u64 time)
{
	struct cpu *cpu = &tracker->cpus[cpu_id];

	if (task->running_on) {
		lose_switch(tracker, (struct window){ slice_time(task->running_on->slice), time });
		if (drop_slice(tracker, task))
			return -ENOMEM;
	}
	task->running_on = cpu;
	cpu->task = task;
	cpu->slice = slice_open(time);
	clock_start(&task->clock, time);
	return 0;
}

int slices_switch_in(struct tracker *tracker, struct task *task, u32 cpu, u64 time)
{
	if (open_slice(tracker, task, cpu, time))
		return -ENOMEM;
	task->hidden = (struct hidden_switch){ 0 };
	return slices_feed(tracker, task, ON_SWITCH_IN, cpu, time);
}

/*
 * Feeds a running task's hidden switch-in, and charges its time from then to its first record. If
 * the time of the switch is not known, the time between the two records is neither wait nor run.
 */
static int settle_hidden(struct tracker *tracker, struct task *task)
{
	struct hidden_switch hidden = task->hidden;
	struct window between = hidden.between;
	u32 cpu = cpu_of(tracker, task);
	struct cpu_counters gain = { 0 };
	u64 began;

	task->hidden = (struct hidden_switch){ 0 };
	if (!between.until)
		return 0;
	/* Only the first runtime after a switch gives its time, and a pause may have hidden it. */
	if (between.since < tracker->runtimes_resumed)
		hidden.at = 0;
	began = min_u64(max_u64(hidden.at, between.since), between.until);
	if (hidden.at) {
		cpu_charge(&gain, slice_open(began), slice_open(between.until),
			   counted(tracker, task));
		task->clock.ran_ns += between.until - began;
	} else {
		lose_switch(tracker, between);
	}
	/* If an interval has ended since the switch, it counted some running time as a wait. */
	if (hidden.at && task->sched.state == THREAD_RUNNABLE &&
	    hidden.at < task->sched.wait_cursor)
		lose_switch(tracker, (struct window){ hidden.at, task->sched.wait_cursor });
	if (slices_feed(tracker, task, ON_SWITCH_IN, cpu, began))
		return -ENOMEM;
	return charge(tracker, task, cpu, &gain);
}

/* Charges the open slice or wait up to @time. */
static int checkpoint(struct tracker *tracker, struct task *task, u64 time)
{
	struct cpu_counters gain = { 0 };

	if (views_notify(tracker, on_checkpoint, task, time))
		return -ENOMEM;
	if (!task->running_on)
		return slices_feed(tracker, task, ON_CHECKPOINT, task->sched.cpu, time);
	if (settle_hidden(tracker, task))
		return -ENOMEM;
	advance(tracker, task->running_on, EDGE_NONE, CPU_RUN, time, &gain);
	return charge(tracker, task, cpu_of(tracker, task), &gain);
}

int slices_switch_out(struct tracker *tracker, struct task *task, bool preempted, u64 time)
{
	struct cpu_counters gain = { 0 };
	u32 cpu = cpu_of(tracker, task);

	if (settle_hidden(tracker, task))
		return -ENOMEM;
	if (advance(tracker, task->running_on, EDGE_NONE, CPU_RUN, time, &gain))
		cpu_count_switch(&gain, preempted);
	clock_stop(&task->clock, time);
	detach(task);
	return charge(tracker, task, cpu, &gain);
}

int slices_interrupt(struct tracker *tracker, u32 cpu, enum cpu_edge edge, enum cpu_context context,
		     u64 time)
{
	struct task *task = tracker->cpus[cpu].task;
	struct cpu_counters gain = { 0 };

	if (!task)
		return 0;
	if (advance(tracker, task->running_on, edge, context, time, &gain))
		cpu_count_edge(&gain, edge, context);
	return charge(tracker, task, cpu, &gain);
}

/* @task is the first task that the trace shows on @cpu, so nothing says when it began to run. */
static int found_running(struct tracker *tracker, struct task *task, u32 cpu, u64 time)
{
	/* If /proc showed it on this CPU, it has been running since then. */
	if (task->unconfirmed && task->sched.cpu == cpu)
		return slices_switch_in(tracker, task, cpu, task->sched.wait_cursor);
	return lose_track(tracker, task) ? -ENOMEM : slices_switch_in(tracker, task, cpu, time);
}

/* @task took @cpu at some time in @between, and the kernel did not record the switch. */
static int found_hidden_switch(struct tracker *tracker, struct task *task, u32 cpu,
			       struct window between)
{
	if (open_slice(tracker, task, cpu, between.until) ||
	    (task->unconfirmed && lose_track(tracker, task)))
		return -ENOMEM;
	if (task->sched.state == THREAD_RUNNABLE)
		between.since =
			min_u64(max_u64(between.since, task->sched.wait_cursor), between.until);
	task->hidden.between = between;
	return task->hidden.at ? settle_hidden(tracker, task) : 0;
}

int slices_observe(struct tracker *tracker, u32 cpu_id, u32 tid, u64 time)
{
	struct cpu *cpu = &tracker->cpus[cpu_id];
	struct window between = { cpu->heard_at, time };
	bool knew = cpu->tid != NO_TID;
	struct task *task;

	cpu->heard_at = time;
	if (cpu->tid == tid || time < cpu->blind_until)
		return 0;
	cpu->tid = tid;
	if (views_notify(tracker, on_running, cpu_id, tid, NULL, time, knew))
		return -ENOMEM;
	task = member_task(tracker, tid);
	/* A thread that execs trades ids with the main thread, in the middle of a slice. */
	if (task && cpu->task && task->group == cpu->task->group &&
	    (task == cpu->task || task->group->execer))
		return 0;
	if (knew && cpu->task)
		lose_switch(tracker, between);
	if (drop_slice(tracker, cpu->task))
		return -ENOMEM;
	if (!task)
		return 0;
	return knew ? found_hidden_switch(tracker, task, cpu_id, between) :
		      found_running(tracker, task, cpu_id, time);
}

/*
 * A sched_stat_runtime record covers the time since the previous one, or since the switch-in. So
 * the first one after a hidden switch-in gives the time of that switch. It can come from another
 * CPU, before the task's own first record.
 */
int slices_take_runtime(struct tracker *tracker, struct task *task, u64 ns, u64 time)
{
	if (task->hidden.at || (task->running_on && !task->hidden.between.until))
		return 0;
	task->hidden.at = sat_sub(time, ns);
	return task->running_on ? settle_hidden(tracker, task) : 0;
}

int slices_follow(struct tracker *tracker, struct task *task, u64 time)
{
	for (u32 cpu = 0; task->group->member && cpu < tracker->cpu_count; cpu++)
		if (tracker->cpus[cpu].tid == task->tid && !tracker->cpus[cpu].task &&
		    slices_switch_in(tracker, task, cpu, time))
			return -ENOMEM;
	return 0;
}

int slices_unfollow(struct tracker *tracker, struct task *task, u64 time)
{
	if (checkpoint(tracker, task, time))
		return -ENOMEM;
	return task->running_on ? drop_slice(tracker, task) : lose_track(tracker, task);
}

int slices_end_interval(struct tracker *tracker, u64 time)
{
	struct task *task;

	map_for_each(task, &tracker->members) {
		struct cpu *cpu = &tracker->cpus[task->sched.cpu];

		/* A CPU with no tick records nothing while one task spins on it. */
		if (task->unconfirmed && cpu->tid == NO_TID && !cpu->blind_until) {
			cpu->tid = task->tid;
			if (found_running(tracker, task, task->sched.cpu, time))
				return -ENOMEM;
		}
		if (checkpoint(tracker, task, time))
			return -ENOMEM;
	}
	return 0;
}

/* Any task's wait may have ended in the lost records, since a wait can end on any CPU. */
int slices_gap(struct tracker *tracker, u32 cpu_id, u64 until)
{
	struct cpu *cpu = &tracker->cpus[cpu_id];
	struct task *task;

	cpu->tid = NO_TID;
	cpu->blind_until = max_u64(cpu->blind_until, until);
	tracker->blind_until = max_u64(tracker->blind_until, until);
	map_for_each(task, &tracker->members) {
		if (!task->running_on && lose_track(tracker, task))
			return -ENOMEM;
	}
	return drop_slice(tracker, cpu->task);
}
