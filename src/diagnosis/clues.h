/* SPDX-License-Identifier: MIT */
/* Keeps the names that a finding can give: which call, object, peer or function took the time. */
#pragma once

#include "records/aggregator.h"
#include "records/budget.h"

/*
 * A clue is a name with some time. Each budget item has a set of clues of each of these kinds.
 * ITEM_PARKED has those of threads with a request open, and ITEM_IDLE those of goroutines.
 */
enum clue_kind {
	CLUE_CALL,	   /* the system calls, without hung or unanswered time */
	CLUE_SAMPLED_CALL, /* for ITEM_SYSTEM: those in the profile's stacks */
	CLUE_WCHAN,	   /* the kernel functions that threads slept in */
	CLUE_OBJECT,	   /* what they slept on */
	CLUE_PEER,	   /* who woke them; for ITEM_WAIT, who held the CPU */
	CLUE_CODE,	   /* the profile's functions: those that ran, or that called the kernel */
	CLUE_REQUEST_CODE, /* those idle in a request: ITEM_IDLE on a timer, else ITEM_IO */
	CLUE_PYTHON_CODE,  /* for ITEM_LOCK: those that ran in processes that have a GIL */
	CLUE_HOLDER,	   /* the PIDs of the backends that held PostgreSQL's locks */
	CLUE_HUNG,	   /* the processes that have hung threads */
	CLUE_HUNG_CALL,
	CLUE_HUNG_OBJECT,
};

/* A set of clues: its sums, and its largest member. */
struct clues {
	u64 ns;
	u64 count;
	const char *name; /* NULL if no member has a name */
	u64 name_ns;
	u64 name_count;
	u64 name_least_ns; /* the shortest of the times that make up name_ns */
};

/* A clue with no @name adds only to its set's sum. Returns 0 or -ENOMEM. */
int clues_add(struct aggregator *all, enum budget_item item, enum clue_kind kind, const char *name,
	      u64 ns, u64 count);

/* The name in the result belongs to @all. */
struct clues clues_of(const struct aggregator *all, enum budget_item item, enum clue_kind kind);
