/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The time budget, apart from sleeps: how long threads lived, their user and system time, and what
 * was throttled or stolen. Most of it is read from the task at a boundary and when it ends.
 */
#pragma once

#include "bpf/kernel/bins.bpf.h"
#include "bpf/kernel/quota.bpf.h"

/* Times here are on the process's member_clock(). */
struct budget_thread {
	/* A switch uses these. */
	u64 switched_at; /* its latest switch, in or out */
	u64 waited_ns;	 /* since then */
	u64 longest_wait_ns;
	u64 steal_base;	  /* while it runs: how much of its CPU's steal has been accounted for */
	u64 throttled_ns; /* the most that is throttled of the wait that is charged next */
	s64 overlap_ns;	  /* see BUDGET_OVERLAP_NS */
	struct quota_cursor quota;
	/* Settling uses these. */
	u32 settling;
	u64 settled_at;
	struct usage usage;
};
_Static_assert(sizeof(struct budget_thread) == 96, "a large machine has 131,072 of them");

ARRAY(budget_threads, struct budget_thread)
MAPPED_ARRAY(waits, struct core_latency) /* WAIT_OCTAVES for each shard */

static __always_inline struct usage usage_of(const struct task_struct *task)
{
	return (struct usage){ .runtime_ns = task->se.sum_exec_runtime,
			       .user = task->utime >> SAMPLE_SHIFT,
			       .system = task->stime >> SAMPLE_SHIFT,
			       .minor_faults = task->min_flt,
			       .major_faults = task->maj_flt };
}

static __always_inline void budget_on_new_thread(u32 slot, const struct task_struct *task, u64 born)
{
	struct budget_thread *budget = budget_threads_at(slot);

	if (!budget)
		return;
	__builtin_memset(budget, 0, sizeof(*budget));
	budget->switched_at = budget->settled_at = born;
	budget->usage = usage_of(task);
}

/* The sums under one of the view's dimensions, or NULL if there is nothing to add to them. */
static __always_inline u64 *budget_sums(const struct core_thread *thread, u64 dimension, u64 buffer,
					u64 any)
{
	return any ? bin_sums(bin_for(thread->owner, VIEW_BUDGET, dimension), buffer) : NULL;
}

/* Adds to one of the sums under BUDGET_RARE. */
__noinline int budget_add_rare(u32 slot, u64 buffer, u32 index, u64 amount)
{
	const struct core_thread *thread = threads_at(slot);
	u64 *sums = thread ? budget_sums(thread, BUDGET_RARE, buffer, amount) : NULL;

	if (sums)
		bin_add(sums, index, amount);
	return 0;
}

/* Call this before a queued task's wait is charged. See quota_read() for @stale_ns. */
static __always_inline void budget_before_wait(struct budget_thread *budget,
					       const struct task_struct *task, u64 queued_ns,
					       u64 stale_ns)
{
	struct quota_reading reading = quota_read(task, stale_ns);
	u64 ns = 0;

	if (unlikely(reading.total_ns || budget->quota.throttled) && quota_applies(task))
		ns = quota_take(&budget->quota, &reading, queued_ns);
	budget->throttled_ns = ns;
}

/* Returns how much of the wait was throttled. */
static __always_inline u64 budget_on_wait(u32 slot, struct budget_thread *budget, u64 buffer,
					  u64 ns)
{
	u64 throttled = budget->throttled_ns;

	budget->waited_ns += ns;
	if (likely(!throttled))
		return 0;
	throttled = min_u64(throttled, ns);
	budget->throttled_ns -= throttled;
	budget_add_rare(slot, buffer, BUDGET_THROTTLED_NS, throttled);
	return throttled;
}

/* Adds a wait to the distribution. Interrupts are off, so a CPU's own shard needs no atomics. */
static __always_inline void time_wait(u32 cpu, u64 boundary, u64 ns)
{
	u32 shards = config.wait_shards, octave = octave_of(ns);
	struct core_latency *parts =
		waits_at((shards ? cpu % shards : cpu) * WAIT_OCTAVES + octave);

	if (parts && boundary)
		latency_add(&parts->buffer[boundary & BOUNDARY_BUFFER], bucket_of(ns, octave),
			    (struct sample){ .ns = ns }, shards);
}

/*
 * Sets the kernel's wait against the time between the two switches, of which @slept_ns was sleep.
 * No more is ever taken off than the @wait_ns that went to the same interval.
 */
static __always_inline void note_overlap(struct budget_thread *budget, u64 at, u64 wait_ns,
					 u64 slept_ns)
{
	s64 overlap = (s64)(budget->waited_ns + slept_ns - (at - budget->switched_at));
	s64 most = unlikely(READ_ONCE(state.boundary) & BOUNDARY_OPEN) ? 0 : (s64)wait_ns;

	budget->overlap_ns += overlap < most ? overlap : most;
}

/* The thread has the CPU from @at on, and its wait has been charged. */
static __always_inline void budget_on_switch_in(struct budget_thread *budget,
						const struct task_struct *task, u32 cpu, u64 at)
{
	u64 boundary = READ_ONCE(state.boundary),
	    waited = min_u64(budget->waited_ns, LONGEST_WAIT_NS);

	time_wait(cpu, boundary, waited);
	if (waited > budget->longest_wait_ns)
		budget->longest_wait_ns = waited;
	budget->switched_at = at;
	budget->waited_ns = 0;
	budget->steal_base = task_steal_clock(task);
}

/* Charges the steal in a running thread's slice, up to @at. A boundary can race with its switch. */
__noinline int take_steal(u32 slot, u64 clock, u64 at, u64 buffer)
{
	struct budget_thread *budget = budget_threads_at(slot);
	u64 base = budget ? READ_ONCE(budget->steal_base) : clock;

	if (budget && clock > base &&
	    __sync_val_compare_and_swap(&budget->steal_base, base, clock) == base)
		budget_add_rare(slot, buffer, BUDGET_STEAL_NS,
				min_u64(clock - base, sat_sub(at, budget->switched_at)));
	return 0;
}

static __always_inline void budget_on_switch_out(u32 slot, struct budget_thread *budget,
						 const struct task_struct *task, u64 at,
						 bool runnable)
{
	u64 steal_clock = task_steal_clock(task);
	struct quota_reading reading;

	if (unlikely(steal_clock != budget->steal_base))
		take_steal(slot, steal_clock, at, READ_ONCE(state.boundary));
	reading = quota_read(task, 0);
	quota_note(&budget->quota, &reading, runnable);
	budget->switched_at = at;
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
 * Charges a thread's life up to @at, and what its @usage has gained. A former member's gain is left
 * out, because it cannot be divided at the time that the process left.
 */
__noinline int budget_settle(u32 slot, const struct usage *usage, u64 at, u64 buffer)
{
	struct budget_thread *budget = budget_threads_at(slot);
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	u64 lived, ran, major_faults, overlap = 0, *sums;

	/* A thread can end on one CPU while a boundary visits it on another. */
	if (!budget || !thread || !process || !usage ||
	    __sync_lock_test_and_set(&budget->settling, 1))
		return 0;
	lived = sat_sub(at, budget->settled_at);
	if (process->window.until != WINDOW_OPEN)
		budget->usage = *usage;
	ran = sat_sub(usage->runtime_ns, budget->usage.runtime_ns);
	sums = budget_sums(thread, BUDGET_USUAL, buffer, lived | ran);
	if (sums) {
		bin_add(sums, BUDGET_THREAD_NS, lived);
		bin_add(sums, BUDGET_RUNTIME_NS, ran);
		bin_add(sums, BUDGET_MINOR_FAULTS,
			usage->minor_faults - budget->usage.minor_faults);
	}
	charge_ticks(thread, buffer, &budget->usage, usage);
	major_faults = usage->major_faults - budget->usage.major_faults;
	if ((u64)(budget->overlap_ns < 0 ? -budget->overlap_ns : budget->overlap_ns) >
	    lived / SLIGHT_OVERLAP_PARTS)
		overlap = budget->overlap_ns;
	sums = budget_sums(thread, BUDGET_RARE, buffer, major_faults | overlap);
	if (sums) {
		bin_add(sums, BUDGET_MAJOR_FAULTS, major_faults);
		bin_add(sums, BUDGET_OVERLAP_NS, overlap);
	}
	sums = budget_sums(thread, BUDGET_LONGEST_WAIT, buffer, budget->longest_wait_ns);
	if (sums)
		counter_raise(sums, budget->longest_wait_ns, true);
	budget->settled_at += lived;
	budget->usage = *usage;
	budget->overlap_ns = 0;
	budget->longest_wait_ns = 0;
	__sync_lock_test_and_set(&budget->settling, 0);
	return 0;
}

/* Settles up to @now, and splits the time at a boundary that is still open. */
__noinline int budget_settle_now(u32 slot, const struct usage *usage, u64 now)
{
	const struct core_process *process = process_of(threads_at(slot));
	u64 boundary = READ_ONCE(state.boundary);

	if (!process)
		return 0;
	if (boundary & BOUNDARY_OPEN)
		budget_settle(slot, usage,
			      member_clock(process, min_u64(now, boundary_time(boundary))),
			      ~boundary);
	return budget_settle(slot, usage, member_clock(process, now), boundary);
}
