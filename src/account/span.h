/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A span is a start, an end and the thread's budget between them. Each thread has counters of what
 * it has spent its time on, and a span's budget is what they gained between its two ends. Time that
 * is neither on a CPU nor asleep is wait.
 */
#pragma once

#include "account/latency.h"
#include "account/probe.h"
#include "account/sleep.h"
#include "account/wakers.h"

enum spent_part {
	SPENT_INTERRUPTS, /* a part of the time on a CPU */
	SPENT_THROTTLED,  /* a part of the wait */
	SPENT_IDLE,	  /* a part of the sleep */
	SPENT_PEER,	  /* another part of the sleep */
	SPENT_ASLEEP,	  /* plus an enum sleep_reason */
	SPENT_PARTS = SPENT_ASLEEP + SLEEP_REASONS,
};

struct spent {
	u64 version; /* changes with any counter, so most short spans need no copy of them */
	u64 ns[SPENT_PARTS];
};

enum mark_use {
	MARK_CALL, /* the entry of a system call, or of a function that no timed one has called */
	MARK_FIRST_STEP,
	MARK_LAST_STEP,
	MARKS,
};

/* A thread's counters at one instant. */
struct mark {
	u64 time;
	u64 clock_ns; /* the thread's on-CPU time; set for a chain's steps only */
	struct spent spent;
};

struct span_thread {
	u64 latest_entry;  /* when its latest span began */
	u64 open_sleep_ns; /* of the sleep that the latest boundary found it in, or 0 */
	u64 open_sleep_kind;
	u64 counted_sleep; /* on BPF: when the latest sleep that is in `spent` began */
	struct spent spent;
	struct mark marks[MARKS];
};

/* An interrupt, or a boundary on another CPU, can add at the same time. */
BPF_HOST_INLINE void spent_add(struct spent *spent, u32 part, u64 ns)
{
	if (part >= SPENT_PARTS || !ns)
		return;
	__sync_fetch_and_add(&spent->ns[part], ns);
	__sync_fetch_and_add(&spent->version, 1);
}

BPF_HOST_INLINE void spent_add_sleep(struct spent *spent, u32 kind, u64 ns)
{
	spent_add(spent, SPENT_ASLEEP + kind_reason(kind), ns);
	if (kind & KIND_FLAGS)
		spent_add(spent, kind & KIND_IDLE ? SPENT_IDLE : SPENT_PEER, ns);
}

BPF_HOST_INLINE void span_mark(struct span_thread *thread, enum mark_use use, u64 time)
{
	struct mark *mark = &thread->marks[use];

	mark->time = time;
	if (use != MARK_LAST_STEP)
		thread->latest_entry = time;
	if (__builtin_expect(mark->spent.version != thread->spent.version, 0))
		mark->spent = thread->spent;
}

BPF_HOST_INLINE void span_mark_step(struct span_thread *thread, bool first, u64 time, u64 clock_ns)
{
	if (first) {
		span_mark(thread, MARK_FIRST_STEP, time);
		thread->marks[MARK_FIRST_STEP].clock_ns = clock_ns;
	}
	span_mark(thread, MARK_LAST_STEP, time);
	thread->marks[MARK_LAST_STEP].clock_ns = clock_ns;
}

/* Who held a thread's CPU while it waited, or ended its sleeps on one object. */
struct culprit {
	u64 ns;
	u64 since;	   /* when the first of those waits or sleeps ended */
	struct waker task; /* a holder has only its identity and its name */
	u64 object[2];	   /* as the source knows it; zeros for none */
	u64 kind;	   /* of the sleep */
};

#define CULPRITS 4

/* The heaviest culprits of a thread's open spans. */
struct culprits {
	struct culprit of[CULPRITS];
};

enum culprit_role {
	CULPRIT_HOLDER,
	CULPRIT_WAKER,
	CULPRIT_ROLES,
};

BPF_HOST_INLINE bool same_culprit(const struct culprit *a, const struct culprit *b)
{
	return !((a->task.who.tgid ^ b->task.who.tgid) | (a->task.tid ^ b->task.tid) |
		 (a->task.context ^ b->task.context) | (a->object[0] ^ b->object[0]) |
		 (a->kind ^ b->kind));
}

/*
 * Time is added only to an entry that is newer than every open span, so that an inner span is not
 * given what came before it. Otherwise @new replaces the lightest entry, even if that is heavier.
 */
BPF_HOST_INLINE void culprits_add(struct culprits *culprits, const struct culprit *new,
				  const struct span_thread *thread)
{
	u64 call = thread->marks[MARK_CALL].time, first_step = thread->marks[MARK_FIRST_STEP].time;
	/* A mark that was never used has the time 0. Less 1 it wraps round, and so is never the
	 * least. */
	u64 oldest = 1 + min_u64(call - 1, first_step - 1), least = ~0ULL;
	u32 lightest = 0;

	for (u32 i = 0; i < CULPRITS; i++) {
		struct culprit *old = &culprits->of[i];
		u64 weight = old->since >= oldest ? old->ns : 0;

		if (old->since >= thread->latest_entry && same_culprit(old, new)) {
			old->ns += new->ns;
			return;
		}
		if (weight < least) {
			least = weight;
			lightest = i;
		}
	}
	culprits->of[masked_index(lightest, CULPRITS)] = *new;
}

/* Sets @main to the heaviest culprit since @time. If there is none, its `ns` is 0. */
BPF_HOST_INLINE void culprits_choose(const struct culprits *culprits, u64 time,
				     struct culprit *main)
{
	main->ns = 0;
	for (u32 i = 0; culprits && i < CULPRITS; i++)
		if (culprits->of[i].since > time && culprits->of[i].ns > main->ns)
			*main = culprits->of[i];
}

enum span_flag {
	SPAN_HAS_BUDGET = 1, /* its thread, and that thread's counters at its start, are known */
	SPAN_ABANDONED = 2,
	SPAN_UNFINISHED = 4,
	SPAN_OVER_RATE = 8,   /* it is past the log's rate, but is among the longest */
	SPAN_IN_REQUEST = 16, /* it lies within a request that its thread is serving alone */
};

/* A function's call, a chain, a system call, a request or a call to a peer. */
struct span {
	u64 subject; /* without an outcome */
	u64 began;
	u64 total_ns;
	u64 oncpu_ns;
	u64 flags;
};

/* The steps that a span has reached or skipped. A skipped step has the time of the one before. */
struct span_steps {
	u64 count;
	u64 times[MAX_STEPS];
};

BPF_HOST_INLINE bool subject_has_steps(u64 subject)
{
	return subject_kind(subject) == SUBJECT_STAGE;
}

BPF_HOST_INLINE bool subject_is_turn(u64 subject)
{
	return subject_kind(subject) == SUBJECT_REQUEST || subject_kind(subject) == SUBJECT_PEER;
}

#define SPAN_PEERS 4

/* What the span of a request or a call has besides. Its budget starts after the queue. */
struct span_turn {
	u64 queued_ns;
	u64 upload_ns;
	struct span_peer {
		u64 endpoint;
		u64 ns;
	} peers[SPAN_PEERS]; /* those that a request with a budget slept on longest */
};

/* A thread's progress through a span of steps, as a chain is. Zeros mean that none is open. */
struct stepped_span {
	struct tally *tally;	  /* see account/tally.h */
	u64 thread;		  /* as in struct probe_hit */
	u64 abandoned;		  /* it has skipped a step, and is followed only for its length */
	struct span_steps passed; /* their count is the number of the awaited step */
};

/* The span has reached a step at @now; or it has ended, and `passed` is still as it was. */
BACK_END void span_note_step(const struct stepped_span *span, bool first, u64 now);
BACK_END void span_end_stepped(const struct stepped_span *span);

BPF_HOST_INLINE u64 stepped_span_length(const struct stepped_span *span)
{
	return sat_sub(span->passed.times[masked_index((u32)span->passed.count - 1, MAX_STEPS)],
		       span->passed.times[0]);
}

/* @span up to its latest step. @marks are its thread's. */
BPF_HOST_INLINE struct span span_of_steps(const struct stepped_span *span,
					  const struct mark marks[MARKS])
{
	const struct mark *first = &marks[MARK_FIRST_STEP], *last = &marks[MARK_LAST_STEP];

	return (struct span){ subject_of(SUBJECT_STAGE, 0, 0), first->time,
			      sat_sub(last->time, first->time),
			      sat_sub(last->clock_ns, first->clock_ns),
			      SPAN_HAS_BUDGET | (span->abandoned ? SPAN_ABANDONED : 0) };
}

/* All that a source reports of one span. */
struct logged_span {
	struct span span;
	struct identity who;
	union comm comm;
	union comm thread_comm;
	u64 tid;
	struct span_steps steps;
	u64 spent[SPENT_PARTS];
	struct culprit culprits[CULPRIT_ROLES];
	struct span_turn turn; /* set only if the subject is a turn */
};

/* @from and @to are the counters at the span's ends. @steps is NULL unless it has steps. */
BPF_HOST_INLINE void span_describe(struct logged_span *logged, const struct span *span,
				   const struct spent *from, const struct spent *to,
				   const struct span_steps *steps)
{
	logged->span = *span;
	logged->steps.count = 0;
	if (steps)
		logged->steps = *steps;
	for (u32 part = 0; part < SPENT_PARTS; part++)
		logged->spent[part] = to->ns[part] - from->ns[part];
}
