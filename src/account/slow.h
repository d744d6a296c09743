/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules of --slow. Each thread has counters of what it has spent its time on, and a call's
 * budget is what they gained between its two ends. Time that is neither on a CPU nor asleep is
 * wait.
 */
#pragma once

#include "account/probe.h"
#include "account/span.h"

#define SLOW_CALLS_PER_S 100 /* that are logged as they end */
#define SLOWEST_KEPT 32	     /* of the whole run, whatever that rate leaves out */

enum call_flag {
	CALL_HAS_BUDGET = 1, /* its thread, and that thread's counters at its entry, are known */
	CALL_ABANDONED = 2,
	CALL_UNFINISHED = 4,
	CALL_OVER_RATE = 8, /* it is reported only for being among the slowest */
};

/* A function's call, a chain or a system call. */
struct timed_call {
	u64 subject; /* without an outcome */
	u64 began;
	u64 total_ns;
	u64 oncpu_ns;
	u64 flags;
};

/* A chain up to its latest step. */
BPF_HOST_INLINE struct timed_call slow_chain_of(const struct span_thread *thread, bool abandoned)
{
	const struct mark *first = &thread->marks[MARK_FIRST_STEP];
	const struct mark *last = &thread->marks[MARK_LAST_STEP];

	return (struct timed_call){ subject_of(SUBJECT_STAGE, 0, 0), first->time,
				    sat_sub(last->time, first->time),
				    sat_sub(last->clock_ns, first->clock_ns),
				    CALL_HAS_BUDGET | (abandoned ? CALL_ABANDONED : 0) };
}

/* The sums for the mean budgets. Their dimension is a subject, with one of these as its outcome. */
enum call_speed {
	SPEED_FAST,
	SPEED_SLOW,
	SPEED_IDLE, /* a system call that waited for work, however long it took */
	SPEEDS,
};

/*
 * A fast call of a function or of the kernel adds only to `spent`. Its other sums are already in
 * its distribution, so one that was neither interrupted nor off its CPU costs nothing here.
 */
struct call_sums {
	u64 calls;
	u64 total_ns;
	u64 oncpu_ns;
	u64 spent[SPENT_PARTS];
};

#define CALL_SUMS (sizeof(struct call_sums) / sizeof(u64))

BPF_HOST_INLINE bool subject_is_chain(u64 subject)
{
	return subject_kind(subject) == SUBJECT_STAGE;
}

/* Below, @from and @to are the counters at the call's ends. */

BPF_HOST_INLINE enum call_speed call_speed_of(const struct timed_call *call, u64 slow_ns,
					      const struct spent *from, const struct spent *to)
{
	if (subject_kind(call->subject) < SUBJECT_FUNCTION &&
	    from->ns[SPENT_IDLE] != to->ns[SPENT_IDLE])
		return SPEED_IDLE;
	return call->total_ns >= slow_ns ? SPEED_SLOW : SPEED_FAST;
}

BPF_HOST_INLINE void call_sums_add(struct call_sums *sums, const struct timed_call *call,
				   enum call_speed speed, const struct spent *from,
				   const struct spent *to)
{
	if (speed != SPEED_FAST || subject_is_chain(call->subject)) {
		__sync_fetch_and_add(&sums->calls, 1);
		__sync_fetch_and_add(&sums->total_ns, call->total_ns);
		__sync_fetch_and_add(&sums->oncpu_ns, call->oncpu_ns);
	}
	for (u32 part = 0; speed != SPEED_IDLE && part < SPENT_PARTS; part++) {
		u64 ns = to->ns[part] - from->ns[part];

		if (ns)
			__sync_fetch_and_add(&sums->spent[part], ns);
	}
}

/* What a source reports of a slow call. */
struct slow_call {
	struct timed_call call;
	struct identity who;
	union comm comm;
	union comm thread_comm;
	u32 tid;
	u32 steps; /* how many of a chain's were reached or skipped */
	u64 step_times[MAX_STEPS];
	u64 spent[SPENT_PARTS];
	struct culprit culprits[CULPRIT_ROLES];
};

BPF_HOST_INLINE void slow_call_set_spent(struct slow_call *slow, const struct spent *from,
					 const struct spent *to)
{
	for (u32 part = 0; part < SPENT_PARTS; part++)
		slow->spent[part] = to->ns[part] - from->ns[part];
}

/* All zeros has let nothing through yet. */
struct slow_limiter {
	u64 second;
	u64 in_second;
	u64 sorting;
	u64 slowest_ns[SLOWEST_KEPT]; /* in ascending order */
};

enum admission {
	ADMIT_NOT,
	ADMIT_TO_LOG,
	ADMIT_AS_SLOWEST,
};

/* A call that finds another one sorting is let through unlisted, which only lowers the bar. */
BPF_HOST_INLINE enum admission slow_admit(struct slow_limiter *limiter, u64 now, u64 ns)
{
	u64 second = now / 1000000000;
	bool among_slowest;

	if (!limiter)
		return ADMIT_NOT;
	if (second > limiter->second) {
		limiter->second = second;
		limiter->in_second = 0;
	}
	among_slowest = ns > limiter->slowest_ns[0];
	if (among_slowest && !__sync_lock_test_and_set(&limiter->sorting, 1)) {
		u32 at = 0;

		for (; at + 1 < SLOWEST_KEPT && limiter->slowest_ns[at + 1] < ns; at++)
			limiter->slowest_ns[at] = limiter->slowest_ns[at + 1];
		limiter->slowest_ns[masked_index(at, SLOWEST_KEPT)] = ns;
		__sync_lock_test_and_set(&limiter->sorting, 0);
	}
	if (__sync_fetch_and_add(&limiter->in_second, 1) < SLOW_CALLS_PER_S)
		return ADMIT_TO_LOG;
	return among_slowest ? ADMIT_AS_SLOWEST : ADMIT_NOT;
}
