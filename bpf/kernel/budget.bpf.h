/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The time budget, apart from sleeps: how long threads lived, their user and system time, and what
 * was throttled or stolen. Most of it is read from the task at a boundary and when it ends.
 */
#pragma once

#include "bpf/kernel/bins.bpf.h"
#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/quota.bpf.h"

static __always_inline struct usage usage_of(const struct task_struct *task)
{
	return (struct usage){ .runtime_ns = task->se.sum_exec_runtime,
			       .user = task->utime >> SAMPLE_SHIFT,
			       .system = task->stime >> SAMPLE_SHIFT,
			       .minor_faults = task->min_flt,
			       .major_faults = task->maj_flt };
}

/* The sums under one of the view's dimensions, or NULL if there is nothing to add to them. */
static __always_inline u64 *budget_sums(const struct core_thread *thread, u64 dimension, u64 buffer,
					u64 any)
{
	return any ? bin_sums(bin_for(thread->owner, VIEW_BUDGET, dimension), buffer) : NULL;
}

/* Adds to one of the sums under BUDGET_RARE. */
static __always_inline void budget_add_rare(const struct core_thread *thread, u64 buffer, u32 index,
					    u64 amount)
{
	u64 *sums = budget_sums(thread, BUDGET_RARE, buffer, amount);

	if (sums)
		bin_add(sums, index, amount);
}

/*
 * Call this before charging the wait of @task, which has been queued for @queued_ns. See
 * quota_read() for @stale_ns.
 */
static __always_inline void note_throttling(struct core_thread *thread,
					    const struct task_struct *task, u64 queued_ns,
					    u64 stale_ns)
{
	struct quota_reading reading = quota_read(task, stale_ns);
	u64 ns = 0;

	if (unlikely(reading.total_ns || thread->quota.throttled) && quota_applies(task))
		ns = quota_take(&thread->quota, &reading, queued_ns);
	thread->throttled_ns = ns;
}

/*
 * Sets the kernel's wait against the time between the thread's switch-out and its switch-in at @at.
 * No more is ever taken off than the @wait_ns that went to the same interval.
 */
static __always_inline void note_overlap(struct core_thread *thread, u64 at, u64 wait_ns,
					 u64 boundary)
{
	s64 overlap = (s64)(thread->waited_ns + thread->ended_sleep_ns - (at - thread->left_at));
	s64 most = unlikely(boundary & BOUNDARY_OPEN) ? 0 : (s64)wait_ns;

	thread->overlap_ns += overlap < most ? overlap : most;
}

/* The thread has got @cpu, and its wait has been charged. */
static __always_inline void end_wait(struct core_thread *thread, u32 cpu, u64 boundary)
{
	u64 waited = min_u64(thread->waited_ns, LONGEST_WAIT_NS);

	thread->waited_ns = 0;
	thread->ended_wait_ns = waited;
	if (waited > thread->longest_wait_ns)
		thread->longest_wait_ns = waited;
	latency_add_wait(cpu, boundary, waited);
}

/* Charges the steal in a running thread's slice, up to @at. A boundary can race with its switch. */
__noinline int take_steal(struct core_thread *thread, u64 clock, u64 at, u64 buffer)
{
	u64 base = thread ? READ_ONCE(thread->steal_base) : clock;

	if (thread && clock > base &&
	    __sync_val_compare_and_swap(&thread->steal_base, base, clock) == base)
		budget_add_rare(thread, buffer, BUDGET_STEAL_NS,
				min_u64(clock - base, sat_sub(at, thread->arrived_at)));
	return 0;
}

static __always_inline void budget_on_switch_out(struct core_thread *thread,
						 const struct task_struct *task, u64 at,
						 bool runnable)
{
	u64 steal_clock = task_steal_clock(task);
	struct quota_reading reading = quota_read(task, 0);

	quota_note(&thread->quota, &reading, runnable);
	if (unlikely(steal_clock != thread->steal_base))
		take_steal(thread, steal_clock, at, READ_ONCE(state.boundary));
}

/* A global function, so that the verifier walks its attempts only once. */
__noinline int raise_peak(u64 *peak, u64 value)
{
	if (peak)
		counter_raise(peak, value, true);
	return 0;
}

/* Only an owner that a tick has struck gets a bin for its ticks. */
static __always_inline void charge_ticks(const struct core_thread *thread, u64 buffer,
					 const struct usage *before, const struct usage *now)
{
	u64 user = now->user - before->user, system = now->system - before->system;
	u64 *sums = budget_sums(thread, BUDGET_SPLIT, buffer, user | system);

	if (!sums)
		return;
	bin_add(sums, BUDGET_USER_TICKS_NS, user << SAMPLE_SHIFT);
	bin_add(sums, BUDGET_SYSTEM_TICKS_NS, system << SAMPLE_SHIFT);
}

/*
 * Charges a thread's life up to @time, and what its @usage has gained. A former member's gain is
 * left out, because it cannot be divided at the time that the process left.
 */
__noinline int budget_settle(struct core_thread *thread, const struct usage *usage, u64 time,
			     u64 buffer)
{
	const struct core_process *process = process_of(thread);
	u64 lived, ran, major_faults, overlap = 0, *sums;

	/* A thread can end on one CPU while a boundary visits it on another. */
	if (!thread || !process || !usage || __sync_lock_test_and_set(&thread->settling, 1))
		return 0;
	lived = sat_sub(member_clock(process, time), thread->settled_at);
	if (process->window.until != WINDOW_OPEN)
		thread->usage = *usage;
	ran = sat_sub(usage->runtime_ns, thread->usage.runtime_ns);
	sums = budget_sums(thread, BUDGET_USUAL, buffer, lived | ran);
	if (sums) {
		bin_add(sums, BUDGET_THREAD_NS, lived);
		bin_add(sums, BUDGET_RUNTIME_NS, ran);
		bin_add(sums, BUDGET_MINOR_FAULTS,
			usage->minor_faults - thread->usage.minor_faults);
	}
	charge_ticks(thread, buffer, &thread->usage, usage);
	major_faults = usage->major_faults - thread->usage.major_faults;
	if ((u64)(thread->overlap_ns < 0 ? -thread->overlap_ns : thread->overlap_ns) >
	    lived / SLIGHT_OVERLAP_PARTS)
		overlap = thread->overlap_ns;
	sums = budget_sums(thread, BUDGET_RARE, buffer, major_faults | overlap);
	if (sums) {
		bin_add(sums, BUDGET_MAJOR_FAULTS, major_faults);
		bin_add(sums, BUDGET_OVERLAP_NS, overlap);
	}
	sums = budget_sums(thread, BUDGET_PEAKS, buffer, thread->longest_wait_ns | ran);
	if (sums) {
		raise_peak(sums + BUDGET_LONGEST_WAIT_NS, thread->longest_wait_ns);
		raise_peak(sums + BUDGET_BUSIEST_NS, clock_read(&thread->clock, time));
	}
	thread->settled_at += lived;
	thread->usage = *usage;
	thread->overlap_ns = 0;
	thread->longest_wait_ns = 0;
	__sync_lock_test_and_set(&thread->settling, 0);
	return 0;
}

/*
 * Settles up to @now, and splits the time at a boundary that is still open. Call it when @task has
 * ended or is about to exec, or when no boundary can visit it.
 */
static __always_inline void budget_catch_up(struct core_thread *thread,
					    const struct task_struct *task, u64 now)
{
	struct usage usage = usage_of(task);
	u64 boundary = READ_ONCE(state.boundary);

	if (boundary & BOUNDARY_OPEN)
		budget_settle(thread, &usage, min_u64(now, boundary_time(boundary)), ~boundary);
	budget_settle(thread, &usage, now, boundary);
}

__noinline int budget_catch_up_current(struct core_thread *thread, u64 now)
{
	budget_catch_up(thread, current_task(), now);
	return 0;
}
