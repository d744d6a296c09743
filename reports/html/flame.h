/* SPDX-License-Identifier: MIT */
/* One flame graph on the HTML page, with its roots at the top. */
#pragma once

#include "records/report.h"
#include "records/stack.h"

struct flame_frame {
	u64 total_ns;
	u64 self_ns;
	struct value calls; /* absent for a profile's frame */
	bool in_kernel;
	struct vec children;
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
};

/*
 * Adds @ns of self time to the end of a path, which must not be empty. Past a limit on frames the
 * path is cut short. Returns the frame that got the time, or NULL if memory ran out.
 */
struct flame_frame *flame_add(struct flame *flame, const struct named_frame *path, size_t count,
			      u64 ns);

/* Draws a graph that has some time, below a line that says what is left out. */
void flame_draw(FILE *file, struct flame *flame);

void flame_clear(struct flame *flame);
