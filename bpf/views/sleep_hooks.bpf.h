/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Lists the members' threads that are asleep or inside a system call. */
#pragma once

#include "bpf/kernel/tasks.bpf.h"
#include "bpf/views/syscall.bpf.h"
#include "bpf/views/wakers.bpf.h"

/* The scheduler knows how long a thread has been off its CPU, even from before the run. */
static __always_inline u64 time_since_running(const struct task_struct *task)
{
	u64 ran_at = task->se.exec_start;

	return ran_at ? sat_sub(task->se.cfs_rq->rq->clock_task, ran_at) : 0;
}

SEC("iter/task")
int list_sleepers(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	int slot = task && maybe_member(task) ? thread_known(task) : SLOT_MISSING;
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	u64 now = boundary_time(state.boundary);
	struct core_sleeper sleeper = {};

	if (!task || !thread || !is_member(process))
		return 0;
	if (task->__state != TASK_RUNNING && !task_on_cpu(task) && thread_has_slept(thread)) {
		/* The switch-in is the later one if the switch-out was hidden. */
		u64 switched_at = max_u64(thread->left_at, thread->arrived_at);

		sleeper.kind = thread->sleep.kind;
		sleeper.for_ns = max_u64(sat_sub(member_clock(process, now), switched_at),
					 time_since_running(task));
	}
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_listing(slot, &sleeper, now);
	if (view_is_on(VIEW_WAKERS))
		wakers_on_listing(slot, &sleeper);
	if (!sleeper.kind && !sleeper.call)
		return 0;
	sleeper.who = process->who;
	sleeper.comm = task_comm(task);
	sleeper.tid = thread->tid;
	sleeper.slot = slot;
	sleeper.link = LINK_REGISTER(task_regs(task));
	bpf_seq_write(context->meta->seq, &sleeper, sizeof(sleeper));
	return 0;
}
