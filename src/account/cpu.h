/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that turn context switches and interrupts into a task's time on one CPU. */
#pragma once

#include "account/types.h"

/* What a CPU is doing while a task holds it. A context can nest only inside earlier ones. */
enum cpu_context {
	CPU_RUN,
	CPU_SOFTIRQ,
	CPU_IRQ,
	CPU_HRTIMER,
	CPU_CONTEXTS,
};

/* On-CPU time is the sum of ns[], so no interval can hold more interrupt time than on-CPU time. */
struct cpu_counters {
	u64 ns[CPU_CONTEXTS];
	u64 wait_ns;
	u64 hrtimer_count;
	u64 switches;
	u64 preemptions;
};

enum cpu_edge {
	EDGE_NONE, /* time passes in the same context */
	EDGE_ENTER,
	EDGE_LEAVE,
};

/*
 * The slice state is one word: the time that an open slice has been charged up to, above a bit for
 * each context that the CPU is inside. Each edge advances it to a later time. An interrupt can
 * arrive while a softirq hook advances it, and with one word a single compare-and-swap settles
 * which of the two charges the time.
 */
#define SLICE_BITS (CPU_CONTEXTS - 1)
#define SLICE_INSIDE ((1ULL << SLICE_BITS) - 1)

BPF_HOST_INLINE u64 slice_open(u64 now)
{
	return now << SLICE_BITS;
}

BPF_HOST_INLINE u64 slice_time(u64 slice)
{
	return slice >> SLICE_BITS;
}

/*
 * Returns the slice state after an edge of @context. Any edge shows that the contexts which nest
 * inside @context have ended, so a missed exit spoils one interrupt and not the whole slice.
 */
BPF_HOST_INLINE u64 slice_advance(u64 slice, enum cpu_edge edge, enum cpu_context context, u64 now)
{
	u64 inside = slice & SLICE_INSIDE, bit = (1ULL << context) >> 1;

	if (edge != EDGE_NONE)
		inside &= bit - 1;
	if (edge == EDGE_ENTER)
		inside |= bit;
	return slice_open(max_u64(now, slice_time(slice))) | inside;
}

/* The span of time in which something is counted. */
struct window {
	u64 since;
	u64 until;
};

#define WINDOW_OPEN (~0ULL)

BPF_HOST_INLINE bool window_holds(struct window window, u64 time)
{
	return time >= window.since && time < window.until;
}

/*
 * Charges the time between the slice states @from and @to, as far as it lies within @window, to the
 * innermost context of @from.
 */
BPF_HOST_INLINE void cpu_charge(struct cpu_counters *counters, u64 from, u64 to,
				struct window window)
{
	u64 ns = sat_sub(min_u64(slice_time(to), window.until),
			 max_u64(slice_time(from), window.since));

	if (__builtin_expect(!(from & SLICE_INSIDE), 1))
		counters->ns[CPU_RUN] += ns;
	else if (from & (1 << (CPU_HRTIMER - 1)))
		counters->ns[CPU_HRTIMER] += ns;
	else if (from & (1 << (CPU_IRQ - 1)))
		counters->ns[CPU_IRQ] += ns;
	else
		counters->ns[CPU_SOFTIRQ] += ns;
}

BPF_HOST_INLINE void cpu_count_edge(struct cpu_counters *counters, enum cpu_edge edge,
				    enum cpu_context context)
{
	if (edge == EDGE_ENTER && context == CPU_HRTIMER)
		counters->hrtimer_count++;
}

/* A switch-out is a preemption if the task could have gone on running. */
BPF_HOST_INLINE void cpu_count_switch(struct cpu_counters *counters, bool runnable)
{
	counters->switches++;
	counters->preemptions += runnable;
}

/* One reading of a run queue's clock, which the scheduler updates only now and then. */
struct queue_clock {
	u64 now;      /* the time of the reading */
	u64 value;    /* what the clock said */
	u64 stale_ns; /* the longest that the clock can have gone without an update */
	u64 lead;     /* time minus the clock, modulo 2^64, when the two were last read together */
};

/*
 * Converts @earlier, a past value of a run queue's clock, to the time base of `now`. The two clocks
 * drift apart, so the answer that `lead` gives is clamped to the range that this reading allows.
 */
BPF_HOST_INLINE u64 queue_clock_time_of(const struct queue_clock *clock, u64 earlier)
{
	u64 latest = sat_sub(clock->now, sat_sub(clock->value, earlier));

	return min_u64(latest, max_u64(earlier + clock->lead, sat_sub(latest, clock->stale_ns)));
}

/* A thread's own on-CPU time, which tells how much of a call was spent off the CPU. */
struct thread_clock {
	u64 ran_ns;
	u64 since; /* when its open slice began, or 0 */
};

BPF_HOST_INLINE u64 clock_read(const struct thread_clock *clock, u64 now)
{
	return clock->ran_ns + (clock->since ? sat_sub(now, clock->since) : 0);
}

/* If a slice is still open, its end was missed, and its time is left out. */
BPF_HOST_INLINE void clock_start(struct thread_clock *clock, u64 now)
{
	clock->since = now;
}

BPF_HOST_INLINE void clock_stop(struct thread_clock *clock, u64 now)
{
	*clock = (struct thread_clock){ clock_read(clock, now), 0 };
}

BPF_HOST_INLINE u64 cpu_oncpu_ns(const struct cpu_counters *counters)
{
	return counters->ns[CPU_RUN] + counters->ns[CPU_SOFTIRQ] + counters->ns[CPU_IRQ] +
	       counters->ns[CPU_HRTIMER];
}

BPF_HOST_INLINE bool cpu_counters_empty(const struct cpu_counters *counters)
{
	return !(cpu_oncpu_ns(counters) | counters->wait_ns | counters->hrtimer_count |
		 counters->switches);
}

/* Every field is a u64, so the counters can be walked as an array. */
#define CPU_COUNTERS (sizeof(struct cpu_counters) / sizeof(u64))

BPF_HOST_INLINE void cpu_counters_add(struct cpu_counters *sum, const struct cpu_counters *more)
{
	for (u32 i = 0; i < CPU_COUNTERS; i++)
		((u64 *)sum)[i] += ((const u64 *)more)[i];
}

/* Returns what @now has gained over @seen, and brings @seen up to date. */
BPF_HOST_INLINE struct cpu_counters cpu_counters_take(struct cpu_counters now,
						      struct cpu_counters *seen)
{
	struct cpu_counters gain = now;

	for (u32 i = 0; i < CPU_COUNTERS; i++)
		((u64 *)&gain)[i] -= ((const u64 *)seen)[i];
	*seen = now;
	return gain;
}
