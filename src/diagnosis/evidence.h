/* SPDX-License-Identifier: MIT */
/*
 * What a diagnosis rests on. gather.h adds it up from the records that a question selects, rules.h
 * weighs each cause, ranking.h keeps the heaviest, and wording.h and next.h say them.
 */
#pragma once

#include "diagnosis/clues.h"
#include "diagnosis/groups.h"
#include "diagnosis/members.h"
#include "diagnosis/runtime_evidence.h"
#include "diagnosis/serial.h"
#include "diagnosis/services.h"
#include "diagnosis/slow_calls.h"
#include "diagnosis/stalls.h"
#include "diagnosis/turn_taking.h"
#include "records/aggregator.h"
#include "records/budget.h"
#include "stats/kernel_waits.h"

/* Whom and when a diagnosis is about. All zeros asks about the whole target and the whole run. */
struct question {
	/*
	 * Whether the process that @record is about is one of those asked about. If this is set,
	 * the evidence lacks the slow calls and the requests, which are not saved by process.
	 */
	bool (*selects)(const struct record *record, const void *context);
	const void *context;
	/*
	 * If to_ns is set, the evidence comes from the intervals that begin in this stretch of the
	 * run. It then lacks what only the summary has: hung threads, the profile and slow calls.
	 */
	u64 from_ns;
	u64 to_ns;
};

enum interrupt_kind {
	INTERRUPT_SOFTIRQ,
	INTERRUPT_DEVICE,
	INTERRUPT_TIMER,
	INTERRUPT_KINDS,
};

/* Set `question`, and zero the rest. */
struct evidence {
	struct question question;
	u64 timeframe_ns;
	struct budget budget;
	u64 hung_ns[ITEMS]; /* each item's time in the sleeps of hung threads */
	u64 unanswered_ns;  /* the part of ITEM_IO in reads that are still open at the end */
	u64 read_ns;	    /* the part of ITEM_DISK in calls that read files */
	u64 write_ns;	    /* and in calls that write them */
	u64 kernel_ns;	    /* the part of ITEM_OTHER that is unlikely to be a wait for work */
	u64 kernel_wait_ns[ITEMS][KERNEL_WAITS];
	u64 minor_faults;
	u64 major_faults;
	u64 interrupt_ns[INTERRUPT_KINDS];
	u64 new_processes;
	u64 new_threads;
	bool clock_lacks_irqs; /* the kernel has IRQ_TIME_ACCOUNTING */
	bool knows_quotas;
	bool is_of_command;
	bool sees_all_processes; /* however short they are */
	u64 cpus;
	u64 interval_ns;    /* 0 in an excerpt, whose times are not those of the saved run */
	bool follows_peers; /* the run had --downstream */
	struct map members; /* of struct member, by proc_id */
	bool has_groups;    /* then `groups` takes the place of all that is known by process */
	struct groups groups;
	struct services services;
	struct slow_names slow;
	struct serial_steps serial;
	struct stalls stalls;
	struct runtime_evidence runtimes;
	bool has_profile;
	struct aggregator clues;  /* see clues.h */
	struct aggregator limits; /* the `limit` records */
	const struct record_type *limit_type;

	/* The rules read none of the rest. */
	u64 elapsed_ns; /* the length of all the intervals so far */
	struct lifetimes lifetimes;
	struct turn_taking turns;
	struct aggregator on_locks; /* the records that are held back until the turns are known */
};

/* The thread time that was not idle. */
static inline u64 evidence_busy_ns(const struct evidence *evidence)
{
	return budget_busy_ns(&evidence->budget) -
	       min_u64(evidence->unanswered_ns, evidence->budget.ns[ITEM_IO]);
}
