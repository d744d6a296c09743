/* SPDX-License-Identifier: MIT */
/* Gathers the figures of two sides, each of one run or more, from their records, and matches them
 * by name. */
#pragma once

#include "account/yardstick.h"
#include "compare/series.h"
#include "records/aggregator.h"
#include "records/budget.h"
#include "records/comparison.h"
#include "records/profile_parts.h"

#define MAX_FIGURES 65536
#define MAX_SERIES 32768 /* of about 1.5 kB each; a figure has one for each side */
#define WHOLE_TARGET "(all)"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

struct figure {
	enum type_id subject;
	const struct compare_rule *rule;
	u32 rule_bit;
	bool idle; /* the figure measures a wait for work */
	struct figure_side {
		bool present;
		double sum; /* over the whole run, as in struct series */
		double calls;
		double weighing_ns;    /* the sum of the rule's `weighed_by` */
		struct series *series; /* NULL if no interval had it */
	} sides[SIDES];
	char name[];
};

/* One side. Its figures are sums over its runs. */
struct compared_run {
	u64 files; /* the caller sets this */
	u64 files_read;
	struct record start;	      /* of its first run */
	struct aggregator start_copy; /* holds the strings of `start` */
	u64 timeframe_ns;
	u64 intervals;
	u64 oncpu_ns;
	u64 serving_ns; /* the time of its requests, without their wait to be read */
	struct yardstick_sums yardsticks[YARDSTICKS];
	struct budget budget;
	bool lossy;
	/* By type, a bit for each rule whose field had a value, or lacked one, in some record. */
	u32 measured[TYPE_IDS], unmeasured[TYPE_IDS];
	u32 halvings;			   /* a batch holds 2^halvings intervals */
	struct series lengths;		   /* its weights are the batches' lengths */
	struct series timings[YARDSTICKS]; /* of the yardsticks */
};

/* @ns as a part of the time that the target was busy, or that its requests took. */
static inline double share_of_work(const struct compared_run *run, u64 ns)
{
	u64 work_ns =
		max_u64(run->serving_ns, budget_busy_ns(&run->budget) + run->budget.ns[ITEM_PEER]);

	return (double)ns / (double)max_u64(max_u64(ns, 1), work_ns);
}

/* Set the `files` of both sides, and zero the rest. */
struct figures {
	enum side side;
	struct compared_run runs[SIDES];
	struct vec all;
	struct map by_name;
	struct map idleness; /* by system call: its idle sleep, less its other sleep */
	size_t series_count;
	bool overflowed;
	struct stack_book stacks;
	/* In the interval or the summary that is being read. */
	struct request_sums {
		u64 count;
		u64 budgeted; /* those that one thread served alone */
		u64 sleep_ns; /* of those */
	} requests;
};

static inline bool samples_are_runs(const struct figures *figures)
{
	return figures->runs[BEFORE].files + figures->runs[AFTER].files >= LEAST_RUNS;
}

/* Takes each record of the runs before and then of those after. Returns 0 or -ENOMEM. */
int figures_add(struct figures *figures, const struct record *record);

/* The mean of the calls that @figure is about, or NULL. */
const struct figure *figure_mean(const struct figures *figures, const struct figure *figure);

/* Whether the figure is of sleep that does not hold the target up. */
bool figure_is_idle(const struct figures *figures, const struct figure *figure);

void figures_clear(struct figures *figures);
