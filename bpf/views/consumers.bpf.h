/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The registry of what the views do inside the core's hooks. A view's NAME.bpf.h has its state and
 * these consumers, and NAME_hooks.bpf.h has any programs of its own. view_is_on() is a constant
 * when a program is loaded, so the verifier removes the branch of a view that is off. The budget
 * and the sleeps are always on.
 */
#pragma once

#include "bpf/views/blame.bpf.h"
#include "bpf/views/budget.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/count.bpf.h"
#include "bpf/views/sleep.bpf.h"
#include "bpf/views/syscall.bpf.h"
#include "bpf/views/wakers.bpf.h"

/* Below, @slot is a thread's slot, and @at a time on its process's member_clock(). */

/* The slot has been given to @task, which has been a member's thread since @at. */
static __always_inline void views_on_new_thread(u32 slot, const struct task_struct *task, u64 at)
{
	budget_on_new_thread(slot, task, at);
	sleep_on_new_thread(slot, task, at);
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_new_thread(slot);
	if (view_is_on(VIEW_CHAIN))
		chain_on_new_thread(slot);
	if (view_is_on(VIEW_BLAME))
		blame_on_new_thread(slot);
	if (view_is_on(VIEW_WAKERS))
		wakers_on_new_thread(slot);
}

/* @task has ended or is about to exec, or no boundary can visit it. */
static __always_inline void views_catch_up(u32 slot, const struct task_struct *task)
{
	budget_catch_up(slot, task);
}

static __always_inline void views_on_transition(u32 slot, const struct transition *transition)
{
	if (view_is_on(VIEW_BLAME))
		blame_on_transition(slot, transition);
}

/*
 * @task has been queued for @queued_ns, and its wait is about to be fed. The clock of its CPU is
 * @stale_ns behind.
 */
static __always_inline void views_before_wait(u32 slot, const struct task_struct *task,
					      u64 queued_ns, u64 stale_ns)
{
	struct budget_thread *budget = budget_threads_at(slot);

	if (budget)
		budget_before_wait(budget, task, queued_ns, stale_ns);
}

/* @ns of a transition's wait has been added to one buffer of a cell. */
static __always_inline void views_on_wait(u32 slot, u64 buffer, u64 ns)
{
	struct budget_thread *budget = budget_threads_at(slot);
	u64 throttled_ns = budget ? budget_on_wait(slot, budget, buffer, ns) : 0;

	if (view_is_on(VIEW_BLAME))
		blame_on_wait(slot, buffer, ns, throttled_ns);
}

/* The kernel has shown a switch to @task, whose slice is about to open. */
static __always_inline void views_before_switch_in(u32 slot, struct task_struct *task)
{
	sleep_before_switch_in(slot, task);
}

/* A slice has opened, and its wait, of which @wait_ns was still to be fed, has been charged. */
static __always_inline void views_on_switch_in(u32 slot, const struct task_struct *task, u32 cpu,
					       u64 at, u64 wait_ns)
{
	struct budget_thread *budget = budget_threads_at(slot);
	struct sleep_thread *sleep = sleep_threads_at(slot);
	u64 slept_ns;

	if (!budget || !sleep)
		return;
	slept_ns = sat_sub(sleep_on_switch_in(slot, sleep, sat_sub(at, budget->waited_ns)),
			   budget->switched_at);
	if (view_is_on(VIEW_WAKERS) && is_in_known_sleep(sleep))
		wakers_on_sleep_end(slot, sleep->kind, slept_ns);
	budget_on_switch_in(budget, task, cpu, at, wait_ns, slept_ns);
}

static __always_inline void views_on_switch_out(u32 slot, struct task_struct *task, u64 at,
						bool runnable)
{
	struct budget_thread *budget = budget_threads_at(slot);
	struct sleep_thread *sleep = sleep_threads_at(slot);

	if (!budget || !sleep)
		return;
	budget_on_switch_out(slot, budget, task, at, runnable);
	sleep_on_switch_out(slot, sleep, task, at, runnable);
}

/* A boundary has reached @task, whose process may have left. Its open wait has been charged. */
static __always_inline void views_on_boundary(u32 slot, struct task_struct *task, u64 at)
{
	struct budget_thread *budget = budget_threads_at(slot);
	const struct sleep_thread *sleep = sleep_threads_at(slot);
	struct usage usage = usage_of(task);
	u64 buffer = ~state.boundary;

	if (!budget || !sleep)
		return;
	if (READ_ONCE(sleep->cursor) == NOT_ASLEEP)
		take_steal(slot, budget, task, at, buffer);
	else
		sleep_on_boundary(slot, task, sat_sub(at, budget->waited_ns), buffer);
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
