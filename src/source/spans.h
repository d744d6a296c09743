/* SPDX-License-Identifier: MIT */
/* How a source hands over its spans. */
#pragma once

#include "account/slow.h"
#include "source/source.h"

/* Set the first three fields, and zero the rest. */
struct span_reporter {
	const struct config *config;
	const struct results *results;
	u64 *lost;   /* the source's LOSSES counters */
	u64 started; /* the source keeps this at the run's start, on its own clock */
	struct slow_limiter limiters[FAMILIES];
	/* Numbers a culprit's object for ledger_object(), or returns -ENOMEM. May be NULL. */
	int (*number_object)(struct span_reporter *reporter, const u64 object[2]);
};

/* What a source knows of the thread that made a span. A goroutine has only `who` and `comm`. */
struct span_owner {
	struct identity who;
	union comm comm;
	union comm thread_comm;
	u32 tid;
	u64 clock_ns;
	const struct span_thread *spans; /* NULL unless a view needs spans */
	const struct culprits *culprits; /* by role, or NULL */
	const struct span_turn *turn;	 /* if the span is of a request or a call */
	u64 serving_since; /* when it read the request that it is serving alone, or 0 */
};

/*
 * These return 0 or -ENOMEM. @from and @to are the counters at a span's ends, and @from is NULL if
 * it is not known. @steps is NULL unless the span has steps. source/slow.c, the one consumer of
 * spans, defines them.
 */

/* Takes any span, from a source that does no part of this work in the kernel. */
int spans_take(struct span_reporter *reporter, const struct span_owner *owner, struct span span,
	       const struct spent *from, const struct spent *to, const struct span_steps *steps);

/* Logs a span that the limiter in the kernel has admitted. */
int spans_log(struct span_reporter *reporter, const struct logged_span *logged);
