/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs of --wakers: what a thread goes to sleep on, and who wakes it. */
#pragma once

#include "bpf/kernel/objects.bpf.h"
#include "bpf/kernel/sleeps.bpf.h"
#include "bpf/kernel/sums.bpf.h"
#include "bpf/kernel/tasks.bpf.h"
#include "bpf/views/wakers.bpf.h"

#define SERVING_SOFTIRQ 0x100 /* in preempt_count */

ARRAY(wakers_timers, struct timer_callbacks) /* by CPU */

/* Whether this CPU is running a task's own code, a softirq or a hardware interrupt. */
static __always_inline enum wake_context interrupt_level(const struct task_struct *task)
{
	u32 count = preempt_count(task, config.preempt_count_offset);

	if (count & config.hardirq_mask)
		return WAKE_IRQ;
	/* PREEMPT_RT counts softirqs in the task. */
	if (bpf_core_field_exists(task->softirq_disable_cnt))
		count = task->softirq_disable_cnt;
	return count & SERVING_SOFTIRQ ? WAKE_SOFTIRQ : WAKE_TASK;
}

static __always_inline int note_timer(bool running)
{
	struct timer_callbacks *timers = wakers_timers_at(bpf_get_smp_processor_id());

	if (timers)
		timers->running[masked_index(interrupt_level(current_task()), WAKE_TIMER)] =
			running;
	return 0;
}

#define TIMER_HOOK(name, tracepoint, running) \
	SEC("?tp_btf/" #tracepoint)           \
	int name(const void *unused)          \
	{                                     \
		return note_timer(running);   \
	}

TIMER_HOOK(wakers_hr_entry, hrtimer_expire_entry, true)
TIMER_HOOK(wakers_hr_exit, hrtimer_expire_exit, false)
TIMER_HOOK(wakers_wheel_entry, timer_expire_entry, true)
TIMER_HOOK(wakers_wheel_exit, timer_expire_exit, false)

/*
 * Unlike sched_wakeup, this tracepoint always fires where the waker runs. It can come before the
 * sleeper's switch-out, so the waker is kept until the sleep has ended.
 */
SEC("?tp_btf/sched_waking")
int wakers_waking(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0], *current;
	const struct timer_callbacks *timers;
	struct wakers_thread *thread;
	struct waker *waker;

	if (!maybe_member(task))
		return 0;
	thread = wakers_threads_at(thread_slot_fast(task));
	timers = wakers_timers_at(bpf_get_smp_processor_id());
	if (!thread || !timers)
		return 0;
	current = current_task();
	waker = &thread->latest.task;
	*waker = (struct waker){ .context = wake_context_of(timers, interrupt_level(current),
							    current->pid) };
	if (waker->context == WAKE_TASK) {
		waker->who = identity_of(current);
		waker->comm = task_comm(current->group_leader);
		waker->tid = visible_id(current);
	}
	return 0;
}

/* Adds the sleep that the thread's latest switch-in ended, unless it has been added. */
__noinline int add_wakeup(u32 slot)
{
	struct wakers_thread *wakers = wakers_threads_at(slot);
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	struct sum_value value;
	struct waker *waker;
	struct sum_key key;

	if (!wakers || !thread || !process || !thread->ended_kind ||
	    wakers->added_at == thread->arrived_at)
		return 0;
	waker = &wakers->latest.task;
	key = (struct sum_key){ .process = process->who,
				.peer = waker->who,
				.object = *object_of(wakers),
				.dimension = wake_dimension(thread->ended_kind, waker),
				.view = VIEW_WAKERS,
				.has_peer = waker->context == WAKE_TASK };
	if (thread->owner == key_index(TABLE_THREADS, slot)) {
		key.thread_id = thread->global_tid;
		key.tid = thread->tid;
	}
	value = (struct sum_value){ .sum = thread->ended_sleep_ns,
				    .count = 1,
				    .comm = waker->comm };
	if (process->anonymous)
		lose(view_loss(VIEW_WAKERS));
	else
		sum_add(VIEW_WAKERS, READ_ONCE(state.boundary) & BOUNDARY_BUFFER, &key, &value);
	wakers->added_at = thread->arrived_at;
	*waker = (struct waker){ 0 };
	return 0;
}

static __always_inline void note_object(u32 slot, struct task_struct *task)
{
	struct wakers_thread *wakers = wakers_threads_at(slot);
	const struct core_thread *thread = threads_at(slot);
	struct sleep_facts facts;
	enum call_class class;

	if (!wakers || !thread || !thread_has_slept(thread))
		return;
	*object_of(wakers) = (struct core_object){ 0 };
	if (!kind_call(thread->sleep.kind))
		return;
	read_facts(task, &facts);
	class = call_class_of(&config.classes, &facts);
	if (class == CLASS_FUTEX)
		*object_of(wakers) =
			(struct core_object){ .kind = OBJECT_FUTEX, .id = facts.args[0] };
	else if (class >= CLASS_READ)
		identify_file(descriptor_entry(task, (u32)facts.args[0]), object_of(wakers));
}

/* Runs after the core's on_switch(), which has ended next's sleep and classified prev's. */
SEC("?tp_btf/sched_switch")
int wakers_switch(const u64 *args)
{
	struct task_struct *prev = (struct task_struct *)args[1];
	struct task_struct *next = (struct task_struct *)args[2];
	const struct core_cpu *cpu = maybe_member(prev) || maybe_member(next) ? this_cpu() : NULL;

	if (!cpu)
		return 0;
	if (maybe_member(prev) && prev->__state != TASK_DEAD) {
		add_wakeup(cpu->departed); /* in case its switch-in was hidden */
		note_object(cpu->departed, prev);
	}
	if (cpu->task == thread_key(next))
		add_wakeup(cpu->thread);
	return 0;
}

/* Finds the objects of the sleeps that began unseen. */
SEC("?iter/task")
int wakers_boundary(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	int slot = task && maybe_member(task) ? thread_known(task) : SLOT_MISSING;
	struct wakers_thread *wakers = wakers_threads_at(slot);

	if (task && wakers && !object_of(wakers)->kind && task->__state != TASK_RUNNING &&
	    !task_on_cpu(task))
		note_object(slot, task);
	return 0;
}
