/* SPDX-License-Identifier: MIT */
/* The parts of the HTML page. Each is drawn whole, and the script only sorts, folds and zooms. */
#ifndef REPORTS_HTML_PARTS_H
#define REPORTS_HTML_PARTS_H

#include "records/page.h"
#include "reports/phrases.h"

/* The only way that a run's text reaches the page. It is safe in an element or an attribute. */
void html_text(FILE *file, const char *text);

/* Draws a finished table, and the histograms that its rows have kept. */
void html_table(FILE *file, const struct table *table);

enum layer {
	LAYER_RUN,
	LAYER_SOFTIRQ,
	LAYER_IRQ,
	LAYER_HRTIMER,
	LAYER_WAIT, /* the others add up to the time on a CPU */
	LAYERS
};

/* When the columns are full, each pair becomes one, so a long run takes no more memory. */
#define TIMELINE_COLUMNS 240

struct lane {
	u64 cpu;
	u64 ns[TIMELINE_COLUMNS][LAYERS];
};

/* The `cpu` records of a run, over time. All zeros is an empty one. */
struct timeline {
	struct lane all;
	struct vec lanes;
	struct map lanes_by_cpu;
	u64 spans[TIMELINE_COLUMNS];
	u64 dates[TIMELINE_COLUMNS]; /* of their ends */
	u64 intervals;
	unsigned int halvings;
	u64 totals[LAYERS];
	bool measured[LAYERS];
};

/* These return 0 or -ENOMEM. */
int timeline_add(struct timeline *timeline, const struct record *record);
int flame_add(struct vec *frames, const struct record *record);

void timeline_draw_totals(FILE *file, const struct timeline *timeline, u64 span_ns);
void timeline_draw(FILE *file, struct timeline *timeline, u64 started);
void timeline_clear(struct timeline *timeline);

/* Each of the frames is for free(). */
void flame_draw(FILE *file, const struct vec *frames);

#endif
