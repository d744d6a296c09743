/* SPDX-License-Identifier: MIT */
/* The parts of the HTML page that are drawings and not tables. */
#pragma once

#include "records/report.h"

struct section {
	size_t state_size; /* the state is zero at first */
	/* Takes each record of the run. Returns 0 or -ENOMEM. */
	int (*add)(void *state, const struct record *record);
	/* Draws nothing if the run has nothing to show. @started is the date at which it began. */
	void (*draw)(FILE *file, void *state, u64 started, u64 timeframe_ns);
	void (*release)(void *state);
};

extern const struct section stall_marks_section, request_charts_section, scatter_section,
	budget_chart_section, stack_flames_section, tree_flame_section, lifetimes_section,
	cpu_charts_section;
