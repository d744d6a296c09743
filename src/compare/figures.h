/* SPDX-License-Identifier: MIT */
/* Gathers the figures of two runs from their records, and matches them by name. */
#pragma once

#include "compare/series.h"
#include "records/aggregator.h"
#include "records/comparison.h"

#define MAX_FIGURES 65536
#define MAX_SERIES 32768 /* of 1 kB each; a figure has one for each run */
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

struct compared_run {
	struct record start;
	struct aggregator start_copy; /* holds the strings of `start` */
	u64 timeframe_ns;
	u64 intervals;
	bool lossy;
	/* By type, a bit for each rule whose field had a value, or lacked one, in some record. */
	u32 measured[TYPE_IDS], unmeasured[TYPE_IDS];
	u32 halvings;	       /* a batch holds 2^halvings intervals */
	struct series lengths; /* its weights are the batches' lengths */
};

/* All zeros has no figures, and is at the first run. */
struct figures {
	enum side side;
	struct compared_run runs[SIDES];
	struct vec all;
	struct map by_name;
	struct map idleness; /* by system call: its idle sleep, less its other sleep */
	size_t series_count;
	bool overflowed;
};

/* Takes each record of the first run and then of the second. Returns 0 or -ENOMEM. */
int figures_add(struct figures *figures, const struct record *record);

/* Whether the figure is of sleep that does not hold the target up. */
bool figure_is_idle(const struct figures *figures, const struct figure *figure);

void figures_clear(struct figures *figures);
