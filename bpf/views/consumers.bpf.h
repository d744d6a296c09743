/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The registry of what the views do inside the core's hooks. A view's NAME.bpf.h has its state and
 * these consumers, and NAME_hooks.bpf.h has any programs of its own. view_is_on() is a constant
 * when a program is loaded, so the verifier removes the branch of a view that is off. The budget
 * and the sleeps are always on.
 */
#pragma once

#include "bpf/kernel/spans.bpf.h"
#include "bpf/views/blame.bpf.h"
#include "bpf/views/budget.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/count.bpf.h"
#include "bpf/views/profile.bpf.h"
#include "bpf/views/sleep.bpf.h"
#include "bpf/views/syscall.bpf.h"
#include "bpf/views/wakers.bpf.h"

/*
 * Below, @slot is a thread's slot, @at a time on its process's member_clock(), and @since the start
 * of that process's latest membership period.
 */

/* The slot has been given to @task, which has been a member's thread since @at. */
static __always_inline void views_on_new_thread(u32 slot, const struct task_struct *task, u64 since,
						u64 at)
{
	budget_on_new_thread(slot, task, at);
	sleep_on_new_thread(slot, task, since, at);
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_new_thread(slot);
	if (view_is_on(VIEW_CHAIN))
		chain_on_new_thread(slot);
	if (view_is_on(VIEW_BLAME))
		blame_on_new_thread(slot);
	if (view_is_on(VIEW_WAKERS))
		wakers_on_new_thread(slot);
	if (view_is_on(VIEW_PROFILE))
		profile_on_new_thread(slot, at);
	span_on_new_thread(slot);
}

/* @task has ended or is about to exec, or no boundary can visit it. */
static __always_inline void views_catch_up(u32 slot, const struct task_struct *task, u64 now)
{
	struct usage usage = usage_of(task);

	budget_settle_now(slot, &usage, now);
}

static __always_inline void views_on_transition(u32 slot, const struct transition *transition)
{
	if (view_is_on(VIEW_BLAME))
		blame_on_transition(slot, transition);
}

/* A thread's state in the views that are always on. The hot path looks it up only once. */
struct thread_views {
	u32 slot;
	struct budget_thread *budget;
	struct sleep_thread *sleep;
};

/* Fills @views, and returns false if @slot is no thread's. */
static __always_inline bool views_of(u32 slot, struct thread_views *views)
{
	*views = (struct thread_views){ slot, budget_threads_at(slot), sleep_threads_at(slot) };
	return views->budget && views->sleep;
}

/*
 * @task has been queued for @queued_ns, and its wait is about to be fed. The clock of its CPU is
 * @stale_ns behind.
 */
static __always_inline void views_before_wait(const struct thread_views *views,
					      const struct task_struct *task, u64 queued_ns,
					      u64 stale_ns)
{
	budget_before_wait(views->budget, task, queued_ns, stale_ns);
}

/* @ns of a transition's wait has been added to one buffer of a cell. */
static __always_inline void views_on_wait(const struct thread_views *views, u64 buffer, u64 ns)
{
	u64 throttled_ns = budget_on_wait(views->slot, views->budget, buffer, ns);

	if (view_is_on(VIEW_BLAME))
		blame_on_wait(views->slot, buffer, ns, throttled_ns);
	if (throttled_ns)
		span_add_spent(views->slot, SPENT_THROTTLED, throttled_ns);
}

/* A slice has advanced from one slice state to another. */
static __always_inline void views_on_step(u32 slot, u64 from, u64 to)
{
	if (from & SLICE_INSIDE)
		span_add_spent(slot, SPENT_INTERRUPTS, slice_time(to) - slice_time(from));
}

/* The kernel has shown a switch to @task, whose slice is about to open. */
static __always_inline void views_before_switch_in(const struct thread_views *views,
						   struct task_struct *task, u64 since)
{
	sleep_before_switch_in(views->slot, views->sleep, task, since);
}

__noinline int end_sleep_for_spans(u32 slot, u32 kind, u64 from, u64 ns)
{
	const struct wakers_thread *wakers =
		view_is_on(VIEW_WAKERS) ? wakers_threads_at(slot) : NULL;

	if (span_add_sleep(slot, kind, from, ns) && wakers)
		span_add_culprit(
			slot, CULPRIT_WAKER,
			&(struct culprit){ .ns = ns,
					   .who = wakers->waker,
					   .object = { wakers->object.id, wakers->object.kind },
					   .kind = kind });
	return 0;
}

/* A slice has opened, and its wait, of which @wait_ns was still to be fed, has been charged. */
static __always_inline void views_on_switch_in(const struct thread_views *views,
					       const struct task_struct *task, u32 cpu, u64 at,
					       u64 wait_ns)
{
	struct budget_thread *budget = views->budget;
	struct sleep_thread *sleep = views->sleep;
	bool was_runnable = sleep->kind == KIND_RUNNABLE && sleep->cursor != NOT_ASLEEP;
	u64 slept_to = sleep_on_switch_in(views->slot, sleep, sat_sub(at, budget->waited_ns));
	u64 slept_ns = sat_sub(slept_to, budget->switched_at);

	if (view_is_on(VIEW_WAKERS) && is_in_known_sleep(sleep))
		wakers_on_sleep_end(views->slot, sleep->kind, slept_ns);
	if (config.spans && slept_to)
		end_sleep_for_spans(views->slot, sleep->kind, budget->switched_at, slept_ns);
	if (view_is_on(VIEW_PROFILE))
		profile_on_switch_in(views->slot, at, budget->waited_ns);
	/* Otherwise its switch-out was not seen. */
	if (was_runnable || slept_to)
		note_overlap(budget, at, wait_ns, slept_ns);
	budget_on_switch_in(budget, task, cpu, at);
}

/*
 * The current task has been running since @began, and the kernel hid that switch. The next
 * interrupt or switch will end its sleep, but by then the span that slept may have ended.
 */
__noinline int end_hidden_sleep_for_spans(u32 slot, u64 began)
{
	const struct core_thread *thread = config.spans ? threads_at(slot) : NULL;
	const struct core_process *process = process_of(thread);
	struct thread_views views;
	u64 from, waited_ns;

	if (!thread || !process || !views_of(slot, &views))
		return 0;
	from = READ_ONCE(views.budget->switched_at);
	if (READ_ONCE(views.sleep->cursor) == NOT_ASLEEP || !is_in_known_sleep(views.sleep))
		return 0;
	waited_ns = views.budget->waited_ns +
		    sat_sub(current_task()->sched_info.run_delay, thread->sched.wait_cursor);
	return end_sleep_for_spans(slot, views.sleep->kind, from,
				   sat_sub(member_clock(process, began), from + waited_ns));
}

/* A hook has found that the current task has been running since @began, and has no slice yet. */
static __always_inline void views_on_hidden_switch_in(u32 slot, u64 began)
{
	if (config.spans)
		end_hidden_sleep_for_spans(slot, began);
}

static __always_inline void views_on_switch_out(u32 slot, struct task_struct *task, u64 since,
						u64 at, bool runnable)
{
	struct thread_views views;

	if (!views_of(slot, &views))
		return;
	budget_on_switch_out(slot, views.budget, task, at, runnable);
	sleep_on_switch_out(slot, views.sleep, task, since, at, runnable);
	if (view_is_on(VIEW_PROFILE))
		profile_on_switch_out(slot, at);
}

/* A boundary has reached @task, whose process may have left. Its open wait has been charged. */
static __always_inline void views_on_boundary(u32 slot, struct task_struct *task, u64 since, u64 at)
{
	struct usage usage = usage_of(task);
	u64 buffer = ~state.boundary;
	struct thread_views views;

	if (!views_of(slot, &views))
		return;
	if (READ_ONCE(views.sleep->cursor) == NOT_ASLEEP)
		take_steal(slot, task_steal_clock(task), at, buffer);
	else
		sleep_on_boundary(slot, views.sleep, task, since,
				  sat_sub(at, views.budget->waited_ns), buffer);
	if (config.spans && READ_ONCE(views.sleep->cursor) != NOT_ASLEEP &&
	    is_in_known_sleep(views.sleep))
		span_note_open_sleep(
			slot, views.sleep->kind,
			sat_sub(at, views.budget->switched_at + views.budget->waited_ns));
	budget_settle(slot, &usage, at, buffer);
}

/* Completes the entry of a thread in the list of sleepers. */
static __always_inline void views_on_listing(u32 slot, struct core_sleeper *sleeper, u64 now)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_listing(slot, sleeper, now);
	if (view_is_on(VIEW_WAKERS))
		wakers_on_listing(slot, sleeper);
}

/* The current task is in an exec that has just made its process a member. */
static __always_inline void views_on_joining_exec(u32 slot, u64 now)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_joining_exec(slot, now);
}

/* The current task has hit a point probe. */
static __always_inline void views_on_point(u32 slot, u64 cookie, u64 now)
{
	if (view_is_on(VIEW_CHAIN))
		chain_on_point(slot, cookie, now);
	if (view_is_on(VIEW_COUNT))
		count_on_point(slot, cookie);
}
