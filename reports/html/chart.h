/* SPDX-License-Identifier: MIT */
/* Draws a chart of stacked layers of time, in SVG. Time runs to the right, in columns. */
#pragma once

#include <stdio.h>

#include "records/budget.h"

#define CHART_COLUMNS 240
#define MAX_LAYERS ITEMS

/* The data of one chart. */
struct plot {
	u64 cpu; /* for the chart of one CPU */
	u64 ns[CHART_COLUMNS][MAX_LAYERS];
};

struct chart_columns {
	u64 lengths[CHART_COLUMNS]; /* the time that each covers */
	u64 dates[CHART_COLUMNS];   /* when each ends */
};

struct chart_layer {
	const char *name; /* NULL if the layer is left out */
	const char *class;
	bool is_line; /* the layer is a line, and is not stacked on the others */
};

struct chart {
	FILE *file;
	const struct chart_columns *columns;
	size_t column_count;
	u64 started;
	struct chart_layer layers[MAX_LAYERS]; /* from the bottom of the stack to the top */
	bool of_whole; /* heights are shares of the column's sum, and not of its length */
	bool small;
	double top; /* the percentage at the top of its scale */
};

/* Raises the top of the scale to fit @plot. The top and its half, both labelled, are round. */
void chart_fit(struct chart *chart, const struct plot *plot);

/* Draws the layers' names in their colours, after @introduction. */
void chart_draw_legend(const struct chart *chart, const char *introduction);

void chart_draw(const struct chart *chart, const struct plot *plot, const char *title);
