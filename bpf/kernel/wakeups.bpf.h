/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The wake-up hook. It costs every process on the machine, so the loader attaches it only once it
 * has become necessary to keep a sleep from counting as a wait. A view with NEEDS_WAKEUPS feeds
 * every wake-up from a program of its own instead.
 *
 * From Linux 6.12, a task that goes to sleep can stay on its run queue for a while ("delayed
 * dequeue"). If the kernel moves it to another CPU meanwhile, it sets sched_info.last_queued, and
 * the whole sleep ends up in run_delay. Only a wake-up fed to the state machine puts that right.
 */
#pragma once

#include "bpf/kernel/waits.bpf.h"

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
	if (READ_ONCE(state.sleeper_moved))
		return;
	WRITE_ONCE(state.sleeper_moved, true);
	wake_loader(CORE_SLEEPER_MOVED);
}

SEC("?tp_btf/sched_migrate_task")
int on_sleeper_moved(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];

	if (kernel_delays_dequeues() && maybe_member(task) && task->se.sched_delayed)
		ask_for_wakeups();
	return 0;
}

SEC("?tp_btf/sched_wakeup")
int on_wakeup(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];

	if (maybe_member(task) && !task_on_cpu(task))
		feed_wakeup(thread_known(task), task, false);
	return 0;
}
