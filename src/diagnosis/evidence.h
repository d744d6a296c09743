/* SPDX-License-Identifier: MIT */
/* What findings are drawn from: the summary's records, added up over the whole target. */
#pragma once

#include "records/aggregator.h"
#include "records/budget.h"
#include "diagnosis/turns.h"

/* What the names of a set of clues are. Each budget item has its own sets. */
enum clue_kind {
	CLUE_CALL,   /* the system calls that threads slept in, without hung or unanswered time */
	CLUE_OBJECT, /* what they slept on */
	CLUE_PEER,   /* who woke them; for ITEM_WAIT, who held the CPU */
	CLUE_CODE,   /* the profile's functions: those that ran, or that led to the rest */
	CLUE_HUNG,   /* the processes with threads that have been blocked for long */
	CLUE_HUNG_CALL,
	CLUE_HUNG_OBJECT,
};

/* A set of clues: its sum, and its largest member. */
struct clues {
	u64 ns;
	u64 count;
	const char *name; /* NULL if the set is empty */
	u64 name_ns;
	u64 name_count;
	u64 name_least_ns; /* of the largest member's parts, the shortest */
};

/* All zeros is no evidence. */
struct evidence {
	struct budget budget;
	u64 timeframe_ns;
	/* The items' time in sleeps that are open at the end, and are hung or wait for input. */
	u64 hung_ns[ITEMS];
	u64 unanswered_ns;
	u64 minor_faults;
	u64 major_faults;
	bool clock_lacks_irqs; /* the kernel has IRQ_TIME_ACCOUNTING */
	u64 softirq_ns;
	u64 irq_ns;
	u64 hrtimer_ns;
	u64 new_processes;
	u64 new_threads;
	bool knows_quotas;
	struct aggregator clues;
	struct turns turns;
	struct aggregator on_locks; /* the records that are held back until the turns are known */
	const struct record_type *sleep_type;
	const struct record_type *blocked_type;
};

/* Takes any record. The evidence is whole once it has had the `end` record. Returns 0 or -ENOMEM.
 */
int evidence_add(struct evidence *evidence, const struct record *record);

/* The names in the result belong to @evidence. */
struct clues evidence_clues(const struct evidence *evidence, enum budget_item item,
			    enum clue_kind kind);

/* Whether a sleep for `io` in this call waits for the other end to take something. */
bool call_sends(const char *name);

void evidence_clear(struct evidence *evidence);
