/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How a process's exit is logged, and how threads leave the tables. The kernel can skip the exit
 * hook, and some kernels hide a switch, so each of these is made up for by a later one:
 *
 *   the exit hook          logs the exit;
 *   the last switch        frees the thread's slot, and logs an exit that is not logged yet;
 *   the task being freed   does both if that switch was hidden;
 *   a boundary             does the same for a zombie that it finds.
 */
#pragma once

#include "bpf/kernel/tasks.bpf.h"

/* Logs the exit of the process in @slot, and drops the reference that it held while it lived. */
__noinline int log_exit(u32 slot)
{
	const struct core_process *process = processes_at(slot);

	if (process && is_member(process)) {
		struct core_event event = {
			.kind = CORE_EXIT,
			.time = bpf_ktime_get_ns(),
			.who = process->who,
			.comm = process->comm,
			.value = process->wait_status,
		};

		send(&event, sizeof(event));
	}
	return process_put(slot);
}

/* Logs the exit of @task's process, unless it has a live thread or its exit has been noted. */
static __always_inline void note_exit(const struct task_struct *task, int slot)
{
	struct core_process *process = processes_at(slot);

	if (!process || !process_exit(process, task))
		return;
	if (is_member(process))
		process->comm = task_comm(task->group_leader);
	log_exit(slot);
}

/*
 * Releases the slot of a thread that will never run again, and logs any exit not yet logged. Its
 * life ends at @now. At a switch that is the time at which its slice ended: a later reading of the
 * clock would add the hook's own time to the life of every thread.
 */
static __noinline void thread_end(const struct task_struct *task, u64 now)
{
	int slot = thread_known(task);
	struct core_thread *thread = threads_at(slot);
	u32 process;

	note_exit(task, thread ? (int)thread->process : process_find(task));
	/* A boundary and the task's freeing can both get here. */
	if (!thread || !key_revoke(slot_key(TABLE_THREADS, slot), thread_key(task)))
		return;
	budget_catch_up(thread, task, now);
	process = thread->process;
	thread->comm = task_comm(task);
	if (thread->owner == key_index(TABLE_THREADS, slot))
		slot_hand_over(TABLE_THREADS, slot);
	else
		slot_set(TABLE_THREADS, slot, KEY_FREE);
	process_put(process);
}

SEC("tp_btf/sched_process_exit")
int on_exit(const void *unused)
{
	const struct task_struct *task = current_task();
	int slot = process_find(task);
	struct core_thread *thread;

	if (slot < 0)
		return 0;
	/*
	 * The thread's teardown is still to be counted. Add and name the thread now, because a
	 * boundary cannot do so once it has been reaped.
	 */
	thread = threads_at(thread_slot(task));
	if (thread)
		thread->comm = task_comm(task);
	note_exit(task, slot);
	return 0;
}

/* This fires some milliseconds after a task has been reaped and has left its CPU. */
SEC("tp_btf/sched_process_free")
int on_task_free(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];

	if (maybe_member(task))
		thread_end(task, bpf_ktime_get_ns());
	return 0;
}
