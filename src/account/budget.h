/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules of the time budget: its sums, and throttling by a CPU quota. */
#pragma once

#include "account/types.h"

/* How many sums a view keeps for one owner under one dimension, if it uses bins on BPF. */
#define BIN_SUMS 4

BPF_HOST_INLINE bool sums_are_zero(const u64 sums[BIN_SUMS])
{
	u64 any = 0;

	for (u32 i = 0; i < BIN_SUMS; i++)
		any |= sums[i];
	return !any;
}

/* In any view, the sums under this dimension keep their greatest value, and do not add up. */
#define DIMENSION_PEAK ((1ULL << 35) - 1)

/* The budget view's dimensions, and the sums under each. */
#define BUDGET_USUAL 0
enum {
	BUDGET_THREAD_NS,
	BUDGET_RUNTIME_NS, /* the kernel's CPU clock */
	BUDGET_MINOR_FAULTS,
	BUDGET_RECLAIM_NS, /* on a CPU, reclaiming or compacting memory */
};

#define BUDGET_RARE 1
enum {
	BUDGET_MAJOR_FAULTS,
	BUDGET_THROTTLED_NS,
	BUDGET_STEAL_NS,
	BUDGET_OVERLAP_NS, /* signed: how much longer the kernel's waits were than the true ones */
};

/* A source adds the first two, and stats/usage.h works out the others from them. */
#define BUDGET_SPLIT 2
enum {
	BUDGET_USER_TICKS_NS, /* the time that the timer ticks in user mode stand for */
	BUDGET_SYSTEM_TICKS_NS,
	BUDGET_USER_NS,
	BUDGET_SYSTEM_NS,
};

#define BUDGET_PEAKS DIMENSION_PEAK
enum {
	BUDGET_LONGEST_WAIT_NS,
	BUDGET_BUSIEST_NS, /* the most that one thread has been on a CPU since the run began */
};

/* An overlap is left in the wait, which then equals the kernel's, up to 1/400 of thread time. */
#define SLIGHT_OVERLAP_PARTS 400

#define SAMPLE_SHIFT 19 /* half a millisecond, which is less than any tick */

/* A thread's counters in the kernel. All but the first wrap round. */
struct usage {
	u64 runtime_ns; /* exact */
	u32 user;	/* these two are sampled at the timer tick, and are ns >> SAMPLE_SHIFT */
	u32 system;
	u32 minor_faults;
	u32 major_faults;
};

/* The state of the run queue that one cgroup has on one CPU. Its ancestors' quotas count too. */
struct quota_reading {
	u64 total_ns; /* how long it has been throttled in all, up to now */
	/* How long ago its latest throttling began and ended. Both are 0 if that is not known. */
	u64 began_ago;
	u64 ended_ago;
	u16 queue; /* a hash of its address, which tells it from the thread's other queues */
	bool throttled;
};

/* What a thread remembers of the latest reading of its queue. */
struct quota_cursor {
	u64 total_ns;
	u16 queue;
	bool throttled;
	bool runnable; /* the thread has been waiting since that reading */
} __attribute__((packed, aligned(4)));

BPF_HOST_INLINE void quota_note(struct quota_cursor *cursor, const struct quota_reading *reading,
				bool runnable)
{
	cursor->total_ns = reading->total_ns;
	cursor->queue = reading->queue;
	cursor->throttled = reading->throttled;
	cursor->runnable = runnable;
}

/*
 * Returns the most that can have been throttled of a thread's wait since its cursor was last moved,
 * and moves the cursor. The thread has been in its present queue for @queued_ns.
 */
BPF_HOST_INLINE u64 quota_take(struct quota_cursor *cursor, const struct quota_reading *reading,
			       u64 queued_ns)
{
	u64 ns;

	if (cursor->runnable && cursor->queue == reading->queue)
		ns = sat_sub(reading->total_ns, cursor->total_ns);
	else if (cursor->runnable && cursor->throttled)
		ns = ~0ULL; /* another CPU took it, which happens soon after the throttling ends */
	else
		ns = sat_sub(min_u64(reading->began_ago, queued_ns), reading->ended_ago);
	quota_note(cursor, reading, true);
	return ns;
}
