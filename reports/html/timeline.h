/* SPDX-License-Identifier: MIT */
/* The HTML page's charts over time: the budget, and run, wait and interrupt time on each CPU. */
#pragma once

#include "records/report.h"
#include "reports/html/chart.h"

/* The kinds of time in a CPU's chart, from the bottom of the stack to the top. */
enum layer {
	LAYER_RUN,
	LAYER_SOFTIRQ,
	LAYER_IRQ,
	LAYER_HRTIMER,
	LAYER_WAIT, /* drawn as a line; the layers before it add up to the on-CPU time */
	LAYERS
};

/*
 * A run's intervals, in columns. When all columns are used, neighbours are merged in pairs, so a
 * long run takes no more memory. All zeros is an empty timeline.
 */
struct timeline {
	struct lane budget; /* its layers are the budget's items */
	struct lane all;    /* of all CPUs */
	struct vec lanes;
	struct map lanes_by_cpu;
	struct chart_columns columns;
	u64 intervals;
	unsigned int halvings; /* a column holds 2^halvings intervals */
	u64 totals[LAYERS];
	bool measured[LAYERS];
};

/* Takes any record. Returns 0 or -ENOMEM. */
int timeline_add(struct timeline *timeline, const struct record *record);

/* Draws a tile with the run's total for each layer. */
void timeline_draw_totals(FILE *file, const struct timeline *timeline, u64 timeframe_ns);

/* These draw the charts. @started is the date at which the run began. */
void timeline_draw_budget(FILE *file, const struct timeline *timeline, u64 started);
void timeline_draw(FILE *file, struct timeline *timeline, u64 started);

void timeline_clear(struct timeline *timeline);
