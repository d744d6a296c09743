/* SPDX-License-Identifier: MIT */
/* The page's flame graphs: the call tree's, and three of the profile with a switch between them. */
#pragma once

#include "reports/html/flame.h"

enum stack_graph {
	GRAPH_RUNNING,
	GRAPH_BLOCKED,
	GRAPH_ALL,
	GRAPHS,
};

/* All zeros has no graphs. */
struct flames {
	struct flame calls;
	struct flame stacks[GRAPHS];
	u64 held_up_ns; /* the time off a CPU that is not idle */
};

/* Takes any record. Returns 0 or -ENOMEM. */
int flames_add(struct flames *flames, const struct record *record);

void flames_draw(FILE *file, struct flames *flames);
void flames_clear(struct flames *flames);
