/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules of --slow: which spans are slow, the sums of their budgets, and which are logged. */
#pragma once

#include "account/span.h"

/* Each family has the limits below to itself, so that a flood of one cannot hide the others. */
enum span_family {
	FAMILY_CODE, /* functions, chains and system calls */
	FAMILY_REQUESTS,
	FAMILY_PEERS,
	FAMILIES,
};

BPF_HOST_INLINE enum span_family span_family_of(u64 subject)
{
	if (!subject_is_turn(subject))
		return FAMILY_CODE;
	return subject_kind(subject) == SUBJECT_REQUEST ? FAMILY_REQUESTS : FAMILY_PEERS;
}

#define SLOW_SPANS_PER_S 100 /* the most that are logged as they end */
#define SLOWEST_KEPT 32	     /* the run's slowest are logged even past that rate */

/* The sums for the mean budgets. Their dimension is a subject, with one of these as its outcome. */
enum span_speed {
	SPEED_FAST,
	SPEED_SLOW,
	SPEED_IDLE, /* a system call that waited for work, however long it took */
	SPEEDS,
};

/*
 * A fast call of a function or of the kernel adds only to `spent`. Its other sums are already in
 * its distribution, so one that was neither interrupted nor off its CPU costs nothing here.
 */
struct span_sums {
	u64 calls;
	u64 total_ns;
	u64 oncpu_ns;
	u64 spent[SPENT_PARTS];
	/* Parts of the total of requests and calls. */
	u64 queued_ns;
	u64 upload_ns;
	u64 unknown_ns; /* after the queue, in those that have no budget */
};

#define SPAN_SUMS (sizeof(struct span_sums) / sizeof(u64))

/* Below, @from and @to are the counters at the span's ends. */

/* Whether a span of one call, which took @ns, is fast and adds nothing to the sums. */
BPF_HOST_INLINE bool slow_ignores(u64 ns, u64 slow_ns, const struct spent *from,
				  const struct spent *to)
{
	return ns < slow_ns && from->version == to->version;
}

BPF_HOST_INLINE enum span_speed span_speed_of(const struct span *span, u64 slow_ns,
					      const struct spent *from, const struct spent *to)
{
	if (subject_is_syscall(span->subject) && from->ns[SPENT_IDLE] != to->ns[SPENT_IDLE])
		return SPEED_IDLE;
	return span->total_ns >= slow_ns ? SPEED_SLOW : SPEED_FAST;
}

/* Whether the fast spans of @subject add all of their sums, and not only `spent`. */
BPF_HOST_INLINE bool subject_sums_all(u64 subject)
{
	return subject_has_steps(subject) || subject_is_turn(subject);
}

BPF_HOST_INLINE void span_sums_add_turn(struct span_sums *sums, const struct span *span,
					const struct span_turn *turn)
{
	__sync_fetch_and_add(&sums->queued_ns, turn->queued_ns);
	__sync_fetch_and_add(&sums->upload_ns, turn->upload_ns);
	if (!(span->flags & SPAN_HAS_BUDGET))
		__sync_fetch_and_add(&sums->unknown_ns, span->total_ns - turn->queued_ns);
}

BPF_HOST_INLINE void span_sums_add(struct span_sums *sums, const struct span *span,
				   enum span_speed speed, const struct spent *from,
				   const struct spent *to)
{
	if (speed != SPEED_FAST || subject_sums_all(span->subject)) {
		__sync_fetch_and_add(&sums->calls, 1);
		__sync_fetch_and_add(&sums->total_ns, span->total_ns);
		__sync_fetch_and_add(&sums->oncpu_ns, span->oncpu_ns);
	}
	for (u32 part = 0; speed != SPEED_IDLE && part < SPENT_PARTS; part++) {
		u64 ns = to->ns[part] - from->ns[part];

		if (ns)
			__sync_fetch_and_add(&sums->spent[part], ns);
	}
}

/* Limits the rate of the log. It starts as zeros. */
struct slow_limiter {
	u64 second;
	u64 in_second;
	u64 sorting;
	u64 slowest_ns[SLOWEST_KEPT]; /* in ascending order */
};

/*
 * Returns whether a slow span is to be logged, and may give it SPAN_OVER_RATE. A span that finds
 * another one sorting stays out of the list, which only lowers the bar.
 */
BPF_HOST_INLINE bool slow_admit(struct slow_limiter *limiter, struct span *span)
{
	u64 ns = span->total_ns, second = (span->began + ns) / 1000000000;
	bool among_slowest = ns > limiter->slowest_ns[0];

	if (second > limiter->second) {
		limiter->second = second;
		limiter->in_second = 0;
	}
	if (among_slowest && !__sync_lock_test_and_set(&limiter->sorting, 1)) {
		u32 at = 0;

		for (; at + 1 < SLOWEST_KEPT && limiter->slowest_ns[at + 1] < ns; at++)
			limiter->slowest_ns[at] = limiter->slowest_ns[at + 1];
		limiter->slowest_ns[masked_index(at, SLOWEST_KEPT)] = ns;
		__sync_lock_test_and_set(&limiter->sorting, 0);
	}
	if (__sync_fetch_and_add(&limiter->in_second, 1) < SLOW_SPANS_PER_S)
		return true;
	span->flags |= SPAN_OVER_RATE;
	return among_slowest;
}
