/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keeps a sleep from being counted as a wait. From Linux 6.12 a task that goes to sleep can stay on
 * its run queue for a while ("delayed dequeue"). If the kernel moves it to another CPU meanwhile,
 * it sets sched_info.last_queued, and the whole sleep ends up in run_delay.
 *
 * Only the time of the wake-up can put that right, and a wake-up hook costs every process on the
 * machine. So the loader attaches on_sleeper_woken() once a member has been moved in this way.
 */
#ifndef BPF_KERNEL_SLEEPERS_BPF_H
#define BPF_KERNEL_SLEEPERS_BPF_H

#include "bpf/kernel/slices.bpf.h"

static __always_inline bool kernel_delays_dequeues(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->se.sched_delayed);
}

/* Whether the kernel is counting @task's sleep as a wait. */
static __always_inline bool is_moved_sleeper(const struct task_struct *task)
{
	u32 task_state = READ_ONCE(task->__state);

	return kernel_delays_dequeues() && task_state != TASK_RUNNING &&
	       task_state != TASK_WAKING && task->sched_info.last_queued;
}

static __always_inline void ask_for_wakeups(void)
{
	struct core_event *event;

	if (READ_ONCE(state.sleeper_moved))
		return;
	WRITE_ONCE(state.sleeper_moved, true);
	event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	if (!event)
		return;
	event->kind = CORE_SLEEPER_MOVED;
	bpf_ringbuf_submit(event, 0);
}

SEC("?tp_btf/sched_migrate_task")
int on_sleeper_moved(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];

	if (kernel_delays_dequeues() && maybe_member(task) && task->se.sched_delayed)
		ask_for_wakeups();
	return 0;
}

/* A thread that is woken has slept since its last slice, so nothing before now is a wait. */
SEC("?tp_btf/sched_wakeup")
int on_sleeper_woken(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	int slot = maybe_member(task) && !task_on_cpu(task) ? thread_known(task) : SLOT_MISSING;
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;

	if (process)
		thread->wait = (struct wait_claim){ task->sched_info.run_delay + open_wait(task),
						    process->window.since };
	return 0;
}

#endif
