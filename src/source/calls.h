/* SPDX-License-Identifier: MIT */
/* How a source reports slow calls, and the calls that are still open when the run ends. */
#pragma once

#include "account/chain.h"
#include "account/frames.h"
#include "source/source.h"

/* Set the first three fields, and zero the rest. */
struct call_reporter {
	const struct config *config;
	const struct results *results;
	u64 *lost;   /* counts the slow calls that are never logged */
	u64 started; /* the source keeps this at the run's start, on its own clock */
	struct slow_limiter limiter;
	/* Numbers a culprit's object for ledger_object(), or returns -ENOMEM. May be NULL. */
	int (*number_object)(struct call_reporter *reporter, const u64 object[2]);
};

/* What a source knows of a thread. A goroutine's calls have only `who` and `comm`. */
struct calling_thread {
	struct identity who;
	union comm comm;
	union comm thread_comm;
	u32 tid;
	u64 clock_ns;
	const struct span_thread *slow; /* NULL without --slow */
	const struct culprits *culprits[CULPRIT_ROLES];
	const struct chain_state *chain;
};

/* These return 0 or -ENOMEM. @from and @to are a thread's counters; @from is NULL if not known. */

/* Reports a slow call that a limiter has already admitted. */
int calls_report(struct call_reporter *reporter, const struct slow_call *slow);

/* Takes any call that has ended, for a source that does no part of this in the kernel. */
int calls_take(struct call_reporter *reporter, const struct calling_thread *thread,
	       struct timed_call call, const struct spent *from, const struct spent *to);

/* The rest take what is open at the last boundary, which is at @time. */
int calls_take_frame(struct call_reporter *reporter, const struct calling_thread *thread,
		     const struct frame *frame, const struct spent *from, u64 time);
int calls_take_chain(struct call_reporter *reporter, const struct calling_thread *thread, u64 time);
int calls_take_syscall(struct call_reporter *reporter, const struct calling_thread *thread,
		       const struct call_state *call, u64 time);
