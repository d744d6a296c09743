/* SPDX-License-Identifier: MIT */
/* Draws the HTML page's charts of run, wait and interrupt time, for all CPUs and for each. */
#pragma once

#include "records/report.h"

/* The kinds of time in a chart, from the bottom of the stack to the top. */
enum layer {
	LAYER_RUN,
	LAYER_SOFTIRQ,
	LAYER_IRQ,
	LAYER_HRTIMER,
	LAYER_WAIT, /* drawn as a line; the layers before it add up to the on-CPU time */
	LAYERS
};

/* When all columns are used, neighbours are merged in pairs, so a long run takes no more memory. */
#define TIMELINE_COLUMNS 240

/* The data of one chart: one CPU, or all of them. */
struct lane {
	u64 cpu;
	u64 ns[TIMELINE_COLUMNS][LAYERS];
};

/* The `cpu` records of a run, over time. All zeros is an empty timeline. */
struct timeline {
	struct lane all;
	struct vec lanes;
	struct map lanes_by_cpu;
	u64 spans[TIMELINE_COLUMNS]; /* the time that each column covers */
	u64 dates[TIMELINE_COLUMNS]; /* when each column ends */
	u64 intervals;
	unsigned int halvings; /* a column holds 2^halvings intervals */
	u64 totals[LAYERS];
	bool measured[LAYERS];
};

/* Takes any record, and uses those of type `cpu` and `interval`. Returns 0 or -ENOMEM. */
int timeline_add(struct timeline *timeline, const struct record *record);

/* Draws a tile with the run's total for each layer. */
void timeline_draw_totals(FILE *file, const struct timeline *timeline, u64 span_ns);

/* Draws the charts. @started is the date at which the run began. */
void timeline_draw(FILE *file, struct timeline *timeline, u64 started);

void timeline_clear(struct timeline *timeline);
