/* SPDX-License-Identifier: MIT */
/* One flame graph on the HTML page, with its roots at the top. */
#pragma once

#include "records/report.h"
#include "records/stack.h"
#include "reports/html/chart.h"

/* A frame's self time in some intervals, from `interval` on. */
struct flame_moment {
	u32 interval;
	float ns;
};

struct flame_frame {
	u64 total_ns;
	u64 self_ns;
	struct value calls; /* absent for a profile's frame */
	bool in_kernel;
	struct flame_moment *moments;
	u32 moment_count;
	u32 number; /* its place among the frames that are drawn */
	struct vec children;
	const struct flame_frame *parent;
	const struct flame_frame *twin; /* in a rival graph; set when it is drawn */
	size_t depth;
	double left; /* as a share of the graph's width; set when it is drawn */
	char name[];
};

/* All zeros is an empty graph. */
struct flame {
	struct vec roots;
	struct vec frames;
	struct map by_place;
	u64 total_ns;
	u64 moments;
	const struct chart_columns *columns; /* set it to keep each frame's time by column */
};

/*
 * Adds @ns of self time to the end of a path, which must not be empty. Past a limit on frames the
 * path is cut short. Returns the frame that got the time, or NULL if memory ran out.
 */
struct flame_frame *flame_add(struct flame *flame, const struct named_frame *path, size_t count,
			      u64 ns);

/*
 * The same for the path and the time of a `stack` record. One of an interval adds to no total, and
 * is kept for the script, which can redraw the graph for some columns. Returns 0 or -ENOMEM.
 */
int flame_add_stack(struct flame *flame, const struct record *record, unsigned int extras);

/* Whether more stacks of intervals would leave too little room for those of the summary. */
bool flame_is_crowded(const struct flame *flame);

/* Whether the graph has all of its time by column. */
bool flame_has_time(const struct flame *flame);

/* Another run's graph, which a differential one takes its colours from. */
struct flame_rival {
	const struct flame *flame;
	u64 own_timeframe_ns;
	u64 timeframe_ns;
	bool is_later;
};

/* Draws a graph, below a line that says how to read it. @rival may be NULL. */
void flame_draw(FILE *file, struct flame *flame, const struct flame_rival *rival);

/* Draws the button that shows the @index'th <section> after it. It works without the script. */
void flame_draw_choice(FILE *file, size_t index, const char *label, bool chosen);

/* Frees what a struct flame holds. */
void flame_clear(void *state);
