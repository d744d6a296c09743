/* SPDX-License-Identifier: MIT */
/* What a source keeps for the consumers of its spans, and what it tells them of a span's thread. */
#pragma once

#include "account/slow.h"
#include "source/source.h"

/* Set the first three fields, and zero the rest. */
struct span_reporter {
	const struct config *config;
	const struct results *results;
	u64 *lost;   /* the source's LOSSES counters */
	u64 started; /* the source keeps this at the run's start, on its own clock */
	struct slow_limiter limiter;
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
	const struct culprits *culprits[CULPRIT_ROLES];
};
