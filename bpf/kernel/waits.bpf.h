/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Feeds the thread state machine from the kernel's sched_info, and charges the waits. */
#pragma once

#include "bpf/kernel/sockets.bpf.h"
#include "bpf/kernel/tasks.bpf.h"

/* How long a queued task has waited. A switch-in adds this to run_delay after the tracepoint. */
static __always_inline u64 open_wait(const struct task_struct *task)
{
	u64 queued = task->sched_info.last_queued, clock = task_sched_clock(task);

	return queued ? sat_sub(clock, queued) : 0;
}

/* Feeds @event to the state machine. Returns the wait that it yields, for the caller to charge. */
static __always_inline u64 feed(struct core_thread *thread, struct sched_event event)
{
	struct transition transition;

	event.has_sched_info = true;
	return thread_advance(&thread->sched, &event, &transition) ? transition.wait_ns : 0;
}

/* Adds a wait of the thread in @slot to one buffer of a cell, from any CPU. */
__noinline int add_wait(u32 slot, u32 cell_slot, u64 buffer, u64 ns)
{
	struct untaken_waits *untaken = config.wakeups ? untaken_waits_at(slot) : NULL;
	struct core_thread *thread = threads_at(slot);
	struct core_cell *cell = cells_at(cell_slot);
	u32 index = masked_index(buffer, 2);
	u64 throttled;

	if (!thread || !cell || !ns)
		return 0;
	throttled = min_u64(thread->throttled_ns, ns);
	__sync_fetch_and_add(&cell->buffer[index].wait_ns, ns);
	thread->waited_ns += ns;
	if (untaken)
		__sync_fetch_and_add(&untaken->free_ns[index], ns - throttled);
	if (likely(!throttled))
		return 0;
	thread->throttled_ns -= throttled;
	thread->stretch.throttled_ns += throttled;
	if (untaken)
		__sync_fetch_and_add(&untaken->throttled_ns[index], throttled);
	span_add_spent(slot, SPENT_THROTTLED, throttled);
	charge_served_throttled(thread, throttled);
	budget_add_rare(thread, buffer, BUDGET_THROTTLED_NS, throttled);
	return 0;
}

/* Charges a wait that ended at @now, and splits it if it spans a boundary that is still open. */
static __always_inline void charge_wait(u32 slot, struct core_thread *thread, u32 cell_slot, u64 ns,
					u64 now)
{
	u64 boundary = READ_ONCE(state.boundary);
	struct core_cell *cell = cells_at(cell_slot);

	/* Unless migrations are fed, only the cell's own CPU writes to the open buffer. */
	if (likely(!config.wakeups && cell &&
		   !((boundary & BOUNDARY_OPEN) | thread->throttled_ns))) {
		buffer_after(cell, boundary)->wait_ns += ns;
		thread->waited_ns += ns;
		return;
	}
	if (unlikely(boundary & BOUNDARY_OPEN)) {
		u64 before = sat_sub(ns, sat_sub(now, boundary_time(boundary)));

		add_wait(slot, cell_slot, ~boundary, before);
		ns -= before;
	}
	add_wait(slot, cell_slot, boundary, ns);
}

/* Whether a thread has been fed a wake-up or a switch-in since its process last joined. */
static __always_inline bool has_wait_cursor(const struct core_thread *thread)
{
	const struct core_process *process = process_of(thread);

	return thread && process && thread->sched.counted_since == process->window.since;
}

/*
 * Feeds an event of a thread that is not running, and charges its wait to its cell on event.cpu.
 * This is for the programs of a view that has NEEDS_WAKEUPS, and needs the run-queue lock.
 */
static __always_inline void feed_queued(u32 slot, struct sched_event event)
{
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	u64 ns;

	if (!thread || !process)
		return;
	event.counted_since = process->window.since;
	ns = feed(thread, event);
	if (ns)
		charge_wait(slot, thread,
			    thread->cell_cpu == event.cpu ? thread->cell :
							    (u32)cell_for(thread->owner, event.cpu),
			    ns, event.time);
}

__noinline int feed_checkpoint(u32 slot, u32 cpu, u64 run_delay, u64 open, u64 now)
{
	feed_queued(slot, (struct sched_event){ .kind = ON_CHECKPOINT,
						.cpu = cpu,
						.time = now,
						.run_delay = run_delay,
						.open_wait = open });
	return 0;
}

/*
 * Feeds the wake-up of a task that is not on a CPU. @is_new says that the task has just been
 * created, so any state in its slot is left over from an earlier task. Returns whether a wait
 * began.
 */
static __always_inline bool feed_wakeup(int slot, const struct task_struct *task, bool is_new)
{
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);

	if (!thread || !process)
		return false;
	/* If the state says that the thread is running, its switch-out was hidden. */
	if (is_new || thread->sched.state == THREAD_RUNNING ||
	    thread->sched.counted_since != process->window.since)
		feed(thread, (struct sched_event){ .kind = ON_LOSS });
	if (thread->sched.state == THREAD_RUNNABLE)
		return false;
	feed(thread, (struct sched_event){ .kind = ON_WAKEUP,
					   .cpu = task_cpu(task),
					   .counted_since = process->window.since,
					   .run_delay = is_new ? 0 : task->sched_info.run_delay,
					   .open_wait = is_new ? 0 : open_wait(task) });
	return true;
}
