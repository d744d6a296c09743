/* SPDX-License-Identifier: MIT */
/* Draws a chart of stacked layers, in SVG. Time runs to the right, in columns. */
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

/*
 * A run's intervals, in columns. When all columns are used, neighbours are merged in pairs, so a
 * long run takes no more memory.
 */
struct chart_columns {
	u64 intervals;
	unsigned int halvings;	    /* a column holds 2^halvings intervals */
	u64 lengths[CHART_COLUMNS]; /* the time that each covers */
	u64 dates[CHART_COLUMNS];   /* when each ends */
};

/* What a height is. */
enum chart_unit {
	CHART_SHARE_OF_LENGTH, /* a time, in percent of its column's length */
	CHART_SHARE_OF_SUM,    /* a time, in percent of its column's stacked layers */
	CHART_RATE,	       /* a count, for each second of its column's length */
	CHART_DURATION,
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
	enum chart_unit unit;
	bool small;
	double top; /* the height at the top of its scale */
};

/* The column of the interval that has not closed yet. */
static inline size_t chart_open_column(const struct chart_columns *columns)
{
	return columns->intervals >> columns->halvings;
}

/* Takes an `interval` record. Returns true if the caller must now merge its columns in pairs. */
bool chart_close_interval(struct chart_columns *columns, const struct record *interval);

/* A chart with no layers yet. @columns must have an interval. */
struct chart chart_of(FILE *file, const struct chart_columns *columns, u64 started);

/* Raises the top of the scale to fit @plot. The top and its half, both labelled, are round. */
void chart_fit(struct chart *chart, const struct plot *plot);

/* Draws the layers' names in their colours, after @introduction. */
void chart_draw_legend(const struct chart *chart, const char *introduction);

/* A round length of time, for between two labels on an axis of @timeframe_ns. */
u64 chart_time_step(u64 timeframe_ns);

/* Where an SVG's time axis lies, and what it covers. */
struct time_axis {
	double left;
	double right;
	double y;
	u64 started; /* a date */
	u64 timeframe_ns;
};

/*
 * Labels the axis's start with the time of day, and round times after it with their distance.
 * Marks the stalls above it.
 */
void chart_draw_time_axis(FILE *file, struct time_axis axis);

/* @title is escaped here. */
void chart_draw(const struct chart *chart, const struct plot *plot, const char *title);
