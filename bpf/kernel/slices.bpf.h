/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hot path: opening, charging and closing members' slices. */
#pragma once

#include "bpf/kernel/exits.bpf.h"
#include "bpf/kernel/select.bpf.h"
#include "bpf/kernel/sleeps.bpf.h"
#include "bpf/kernel/stalls.bpf.h"
#include "bpf/kernel/waits.bpf.h"
#include "bpf/kernel/yardsticks.bpf.h"

/*
 * Charges the time between the states @from and @to of @cpu's slice. Returns the counters for an
 * event at the end of that time, or NULL if the event is not to be counted.
 */
static __always_inline struct cpu_counters *
charge_slice(const struct core_cpu *cpu, const struct core_process *process, u64 from, u64 to)
{
	struct core_cell *cell = cells_at(cpu->cell);
	u64 boundary = READ_ONCE(state.boundary);
	struct window window;

	if (!process || !cell)
		return NULL;
	if (from & SLICE_INSIDE)
		span_add_spent(cpu->thread, SPENT_INTERRUPTS, slice_time(to) - slice_time(from));
	window = process->window;
	if (unlikely(boundary & BOUNDARY_OPEN)) {
		struct window before = { window.since,
					 min_u64(window.until, boundary_time(boundary)) };

		if (slice_time(from) < before.until)
			cpu_charge(buffer_before(cell, boundary), from, to, before);
		window.since = max_u64(window.since, boundary_time(boundary));
	}
	cpu_charge(buffer_after(cell, boundary), from, to, window);
	return window.until == WINDOW_OPEN ? buffer_after(cell, boundary) : NULL;
}

/* Advances the open slice to @now, and returns as charge_slice() does. Interrupts must be off. */
static __always_inline struct cpu_counters *advance_slice(struct core_cpu *cpu, enum cpu_edge edge,
							  enum cpu_context context, u64 now)
{
	u64 from = cpu->slice, to = slice_advance(from, edge, context, now);

	cpu->slice = to;
	return charge_slice(cpu, processes_at(cpu->process), from, to);
}

/* Returns false if an interrupt advanced the slice meanwhile, so that the caller must try again. */
static __always_inline bool try_advance(struct core_cpu *cpu, u64 key, enum cpu_edge edge,
					bool times_loop)
{
	u64 from, to, now;

	if (READ_ONCE(cpu->task) != key)
		return true;
	from = READ_ONCE(cpu->slice);
	now = bpf_ktime_get_ns();
	to = slice_advance(from, edge, CPU_SOFTIRQ, times_loop ? time_loop(cpu, now) : now);
	if (__sync_val_compare_and_swap(&cpu->slice, from, to) != from)
		return false;
	charge_slice(cpu, processes_at(cpu->process), from, to);
	return true;
}

/* Advances the current task's slice, with interrupts on. */
__noinline int advance_interruptibly(u32 edge)
{
	struct core_cpu *cpu = this_cpu();
	u64 key = thread_key(current_task());

	for (int attempt = 0; cpu && attempt < 4 && !try_advance(cpu, key, edge, false); attempt++)
		;
	return 0;
}

static __always_inline void add_sleep_to_spans(u32 slot, const struct core_thread *thread, u64 ns)
{
	if (!span_add_sleep(slot, thread->sleep.kind, thread->left_at, ns))
		return;
	views_on_span_sleep(slot, thread->sleep.kind, ns);
	if (config.turn_spans && thread->sleep.kind & KIND_PEER)
		span_add_peer(slot, ns);
}

/* Opens a slice at @now, and charges the sleep and the wait that led to it. */
static __always_inline void open_slice(struct core_cpu *cpu, u32 cpu_id, u32 slot,
				       struct core_thread *thread, const struct task_struct *task,
				       const struct core_process *process, u64 now)
{
	u64 queued_ns, wait, boundary, at;

	if (unlikely(thread->cell_cpu != cpu_id)) {
		thread->cell = cell_for(thread->owner, cpu_id);
		thread->cell_cpu = cpu_id;
	}
	cpu->slice = slice_open(now);
	cpu->cell = thread->cell;
	cpu->process = thread->process;
	cpu->task = thread_key(task);
	cpu->thread = slot;
	thread->arrived_at = member_clock(process, now);
	/* The kernel counts a switch-in just after the tracepoint, and only if it ends a wait. */
	thread->arrivals = task->sched_info.pcount + (task->sched_info.last_queued != 0);
	queued_ns = open_wait(task);
	thread->steal_base = task_steal_clock(task);
	wait = feed(thread, (struct sched_event){ .kind = ON_SWITCH_IN,
						  .cpu = cpu_id,
						  .time = now,
						  .counted_since = process->window.since,
						  .run_delay = task->sched_info.run_delay,
						  .open_wait = queued_ns });
	note_throttling(thread, task, queued_ns, 0);
	charge_wait(slot, thread, thread->cell, wait, now);
	at = thread->arrived_at;
	boundary = READ_ONCE(state.boundary);
	if (end_sleep(thread, sat_sub(at, thread->waited_ns), boundary)) {
		note_overlap(thread, at, wait, boundary);
		if (config.spans && thread->ended_kind)
			add_sleep_to_spans(slot, thread, thread->ended_sleep_ns);
	}
	end_wait(thread, thread->cell_cpu, boundary);
	stretch_on_switch_in(thread, now);
	if (config.sockets && thread->serving)
		charge_served(slot);
}

/*
 * Counts a missed switch. It can hide at most one tick of on-CPU time, because a timer interrupt
 * would have shown a longer slice.
 */
static __always_inline void lose_switch(u64 gap_ns)
{
	lose(LOSS_SWITCHES);
	__sync_fetch_and_add(&state.unseen_ns, min_u64(gap_ns, config.tick_ns));
}

/* Drops a slice that is still open for a task that has left the CPU: its switch-out was missed. */
static __always_inline void drop_stale_slice(struct core_cpu *cpu, u64 now)
{
	if (unlikely(cpu->task)) {
		lose_switch(sat_sub(now, slice_time(cpu->slice)));
		cpu->task = 0;
	}
}

/*
 * Returns the time since which the current task has been running as a member, from the kernel's
 * record of its switch-in, or 0 if there is no record. The task has the thread slot @slot and no
 * open slice. @switching says that the scheduler has just updated its clock.
 */
__noinline u64 running_since(u32 slot, u64 now, u32 switching)
{
	const struct task_struct *task = current_task();
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	const struct core_cpu *cpu = this_cpu();
	struct queue_clock clock = { now, task_sched_clock(task), 0, state.sched_clock_lead };
	u64 boundary = READ_ONCE(state.boundary), earliest;

	if (!cpu || !thread || !process || thread->arrivals == (u32)task->sched_info.pcount)
		return 0;
	/* A thread that ran before it joined may be on a CPU that has no tick. */
	if (!switching)
		clock.stale_ns =
			thread->sched.counted_since == process->window.since ? config.tick_ns : now;
	earliest = max_u64(process->window.since, slice_time(cpu->slice));
	if (!(boundary & BOUNDARY_OPEN))
		earliest = max_u64(earliest, boundary_time(boundary));
	return max_u64(earliest, queue_clock_time_of(&clock, task->sched_info.last_arrival));
}

/*
 * Opens a slice for a member that is running without one: either its process joined while it ran,
 * or the kernel hid its switch-in. Returns whether it now has one.
 */
__noinline int adopt_current(u64 now, u32 switching)
{
	const struct task_struct *task = current_task();
	u32 cpu_id = bpf_get_smp_processor_id();
	struct core_cpu *cpu = cpus_at(cpu_id);
	int slot = thread_slot(task);
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process;
	u64 began;

	if (!cpu)
		return 0;
	drop_stale_slice(cpu, now);
	process = process_of(thread);
	if (!thread || !is_member(process))
		return 0;
	began = running_since(slot, now, switching);
	if (!began) {
		lose_switch(sat_sub(now, slice_time(cpu->slice)));
		began = now;
	} else if (thread->sched.counted_since != process->window.since &&
		   began > process->window.since) {
		/* Its first wait as a member cannot be told from its earlier ones. */
		lose_switch(began - process->window.since);
	}
	if (!thread->clock.since)
		clock_start(&thread->clock, began);
	open_slice(cpu, cpu_id, slot, thread, task, process, began);
	return 1;
}

/*
 * Starts the clock of the current task, which has only just joined or whose switch-in was hidden.
 * The next interrupt or switch will end its sleep, but by then the span that slept may have ended.
 */
__noinline int start_late_clock(u32 slot)
{
	struct core_thread *thread = config.clocks ? threads_at(slot) : NULL;
	const struct core_process *process = process_of(thread);
	u64 now, began, waited_ns;

	if (!thread || !process || thread->clock.since)
		return 0;
	now = bpf_ktime_get_ns();
	began = running_since(slot, now, false) ?: now;
	/* Interrupts are on, and one may have opened the slice and started the clock meanwhile. */
	if (__sync_val_compare_and_swap(&thread->clock.since, 0, began))
		return 0;
	if (!config.spans || !thread_is_off_cpu(thread) || !thread_has_slept(thread))
		return 0;
	waited_ns = thread->waited_ns +
		    sat_sub(current_task()->sched_info.run_delay, thread->sched.wait_cursor);
	add_sleep_to_spans(slot, thread,
			   sat_sub(member_clock(process, began), thread->left_at + waited_ns));
	return 0;
}

struct running {
	u32 thread;
	u32 process;
};

/* The slots of the current task. Its CPU nearly always knows them, which saves a look-up. */
static __always_inline struct running running_slots(const struct task_struct *task)
{
	const struct core_cpu *cpu = this_cpu();
	const struct core_thread *thread;
	int slot;

	if (likely(cpu && cpu->task == thread_key(task)))
		return (struct running){ cpu->thread, cpu->process };
	slot = thread_slot(task);
	if (config.clocks)
		start_late_clock(slot);
	thread = threads_at(slot);
	return (struct running){ slot, thread ? thread->process : SLOT_MISSING };
}

/* Whether the current task has an open slice. Opens one if it should. Interrupts must be off. */
static __always_inline bool current_has_slice(const struct core_cpu *cpu,
					      const struct task_struct *task, u64 now,
					      bool switching)
{
	return likely(cpu->task == thread_key(task)) || adopt_current(now, switching);
}

/*
 * A boundary visits threads by their IDs in procstat's PID namespace. A thread outside it has none,
 * and an exiting thread gives up its ID before its last switch.
 */
static __always_inline bool may_miss_visit(const struct core_thread *thread,
					   const struct task_struct *task)
{
	return (config.nested && !thread->tid) || unlikely(task->flags & PF_EXITING);
}

static __always_inline void close_slice(struct core_cpu *cpu, u32 cpu_id, struct task_struct *task,
					bool runnable, u64 now)
{
	const struct core_process *process = processes_at(cpu->process);
	u64 from = cpu->slice, to = slice_advance(from, EDGE_NONE, CPU_RUN, now), at;
	struct cpu_counters *counters;
	struct core_thread *thread;

	cpu->slice = to;
	cpu->task = 0;
	cpu->departed = cpu->thread;
	counters = charge_slice(cpu, process, from, to);
	if (counters)
		cpu_count_switch(counters, runnable);
	thread = threads_at(cpu->thread);
	if (!thread || !process)
		return;
	feed(thread, (struct sched_event){ .kind = runnable ? ON_PREEMPTION : ON_SLEEP,
					   .cpu = cpu_id,
					   .time = now });
	clock_stop(&thread->clock, now);
	at = thread->left_at = member_clock(process, now);
	budget_on_switch_out(thread, task, at, runnable);
	sleep_on_switch_out(thread, task, process->window.since, at, runnable);
	if (sleep_awaits_work(thread, thread->sleep.kind))
		stretch_end(cpu->departed, thread, now, KIND_IDLE);
	if (may_miss_visit(thread, task))
		budget_catch_up_current(thread, now);
}

static __always_inline void switch_out(struct core_cpu *cpu, u32 cpu_id, struct task_struct *task,
				       bool preempted, u64 now)
{
	u32 task_state = task->__state;

	if (current_has_slice(cpu, task, now, true))
		close_slice(cpu, cpu_id, task, preempted || task_state == TASK_RUNNING, now);
	if (unlikely(task_state == TASK_DEAD))
		thread_end(task, now);
}

static __always_inline void switch_in(struct core_cpu *cpu, u32 cpu_id, struct task_struct *task,
				      u64 now)
{
	const struct core_process *process;
	struct core_thread *thread;
	int slot;

	drop_stale_slice(cpu, now);
	slot = thread_slot_fast(task);
	thread = threads_at(slot);
	if (!thread)
		return;
	clock_start(&thread->clock, now);
	process = process_of(thread);
	if (!is_member(process))
		return;
	sleep_before_switch_in(thread, task, process->window.since);
	open_slice(cpu, cpu_id, slot, thread, task, process, now);
}

/* Handles the entry to a hardware interrupt, or with EDGE_NONE only charges. Interrupts are off. */
static __always_inline int enter_interrupt(enum cpu_edge edge, enum cpu_context context)
{
	struct task_struct *task = current_task();
	struct cpu_counters *counters;
	struct core_cpu *cpu;
	u64 now;

	discover(task, true);
	if (!maybe_member(task))
		return 0;
	cpu = this_cpu();
	now = bpf_ktime_get_ns();
	if (!cpu || !current_has_slice(cpu, task, now, false))
		return 0;
	counters = advance_slice(cpu, edge, context, time_loop(cpu, now));
	if (counters)
		cpu_count_edge(counters, edge, context);
	return 0;
}

/* The interrupt's entry has opened any missing slice. Leaving that out here shortens verifying. */
static __always_inline int leave_interrupt(enum cpu_context context)
{
	const struct task_struct *task = current_task();
	struct core_cpu *cpu = maybe_member(task) ? this_cpu() : NULL;

	if (cpu && cpu->task == thread_key(task))
		advance_slice(cpu, EDGE_LEAVE, context, bpf_ktime_get_ns());
	return 0;
}

/* A busy server takes a softirq for each request, so the first attempt is inlined. */
static __always_inline int on_softirq(enum cpu_edge edge)
{
	const struct task_struct *task = current_task();
	struct core_cpu *cpu;

	if (!maybe_member(task))
		return 0;
	cpu = this_cpu();
	return !cpu || likely(try_advance(cpu, thread_key(task), edge, edge == EDGE_ENTER)) ?
		       0 :
		       advance_interruptibly(edge);
}
