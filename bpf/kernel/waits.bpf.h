/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Feeds the thread state machine from the kernel's sched_info, tells the views of its transitions,
 * and charges the waits that they carry.
 */
#pragma once

#include "bpf/kernel/tasks.bpf.h"

/* How long a queued task has waited. A switch-in adds this to run_delay after the tracepoint. */
static __always_inline u64 open_wait(const struct task_struct *task)
{
	u64 queued = task->sched_info.last_queued;

	return queued ? sat_sub(task_sched_clock(task), queued) : 0;
}

/* Call this before feeding a queued task's wait. The arguments are views_before_wait()'s. */
static __always_inline void prepare_wait(u32 slot, const struct task_struct *task, u64 queued_ns,
					 u64 stale_ns)
{
	struct thread_views views;

	if (views_of(slot, &views))
		views_before_wait(&views, task, queued_ns, stale_ns);
}

/* Feeds @event to the state machine. Returns the wait that it yields, for the caller to charge. */
static __always_inline u64 feed(u32 slot, struct core_thread *thread, struct sched_event event)
{
	struct transition transition;

	event.has_sched_info = true;
	if (!thread_advance(&thread->sched, &event, &transition))
		return 0;
	views_on_transition(slot, &transition);
	return transition.wait_ns;
}

/* Adds to one buffer of a cell, from any CPU. */
__noinline int add_wait(u32 slot, struct core_cell *cell, u64 buffer, u64 ns)
{
	struct thread_views views;

	if (!cell || !ns || !views_of(slot, &views))
		return 0;
	__sync_fetch_and_add(&cell->buffer[masked_index(buffer, 2)].wait_ns, ns);
	views_on_wait(&views, buffer, ns);
	return 0;
}

/* Charges a wait that ended at @now, and splits it if it spans a boundary that is still open. */
static __always_inline void charge_wait(const struct thread_views *views, struct core_cell *cell,
					u64 ns, u64 now)
{
	u64 boundary = READ_ONCE(state.boundary);

	if (unlikely(boundary & BOUNDARY_OPEN)) {
		u64 before = sat_sub(ns, sat_sub(now, boundary_time(boundary)));

		add_wait(views->slot, cell, ~boundary, before);
		ns -= before;
	}
	/* Unless migrations are fed, only the cell's own CPU writes to the open buffer. */
	if (config.wakeups) {
		add_wait(views->slot, cell, boundary, ns);
		return;
	}
	buffer_after(cell, boundary)->wait_ns += ns;
	views_on_wait(views, boundary, ns);
}

/* Whether a thread has been fed a wake-up or a switch-in since its process last joined. */
static __always_inline bool has_wait_cursor(const struct core_thread *thread)
{
	const struct core_process *process = process_of(thread);

	return thread && process && thread->sched.counted_since == process->window.since;
}

/* Feeds @event and charges its wait to the thread's cell on event.cpu. Needs the run-queue lock. */
static __always_inline void feed_queued(u32 slot, struct sched_event event)
{
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	struct thread_views views;
	struct core_cell *cell;
	u64 ns;

	if (!thread || !process || !views_of(slot, &views))
		return;
	event.counted_since = process->window.since;
	ns = feed(slot, thread, event);
	if (!ns)
		return;
	cell = cells_at(thread->cell_cpu == event.cpu ? thread->cell :
							(u32)cell_for(thread->owner, event.cpu));
	if (cell)
		charge_wait(&views, cell, ns, event.time);
}

/* The next two functions are for the programs of a view that has NEEDS_WAKEUPS. */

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
 * At sched_migrate_task a queued task has left its old queue, so run_delay has its wait there. A
 * sleeper's run_delay can grow too, and is no wait: see bpf/kernel/wakeups.bpf.h.
 */
static __always_inline void feed_migration(u32 slot, const struct task_struct *task, u32 cpu,
					   u64 now)
{
	if (task->__state != TASK_RUNNING)
		return;
	prepare_wait(slot, task, 0, 0);
	feed_queued(slot, (struct sched_event){ .kind = ON_MIGRATION,
						.cpu = cpu,
						.time = now,
						.run_delay = task->sched_info.run_delay });
}

/*
 * Feeds the wake-up of a task that is not on a CPU. @is_new says that the task has just been
 * created, so any state in its slot is left over from an earlier task.
 */
static __always_inline void feed_wakeup(int slot, const struct task_struct *task, bool is_new)
{
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);

	if (!thread || !process)
		return;
	/* If the state says that the thread is running, its switch-out was hidden. */
	if (is_new || thread->sched.state == THREAD_RUNNING || !has_wait_cursor(thread))
		feed(slot, thread, (struct sched_event){ .kind = ON_LOSS });
	feed(slot, thread,
	     (struct sched_event){ .kind = ON_WAKEUP,
				   .cpu = task_cpu(task),
				   .counted_since = process->window.since,
				   .run_delay = is_new ? 0 : task->sched_info.run_delay,
				   .open_wait = is_new ? 0 : open_wait(task) });
}
