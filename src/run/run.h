/* SPDX-License-Identifier: MIT */
/* One run: it waits for signals, the interval timer and the source, and drives the views. */
#pragma once

#include "source/source.h"
#include "run/output.h"
#include "target/target.h"

struct run {
	/* The caller sets these, and zeroes the rest. */
	const struct config *config;
	struct target
		*target; /* the same as config->target; the run starts and reaps its command */
	const struct view *const *views;     /* those that are on, up to NULL */
	const struct view *const *all_views; /* by enum view_id */
	const struct vec *reports;
	u64 interval_ns;
	u64 duration_ns; /* 0 for no limit */
	bool quiet;
	u64 top; /* these two are saved, for a replay to draw the same */
	bool histograms;
	int signals;	       /* -1 */
	struct source *source; /* after run_prepare() */

	struct ledger ledger;
	struct results results;
	struct output output;
	struct view_context contexts[MAX_VIEWS];
	int stop_signal; /* the first that asked the run to stop */
	u64 last_boundary;
	bool out_of_memory; /* a view was */
	struct losses lost_reported;
};

/* Takes over the signals that end a run, so that from now on none can cut the clean-up short. */
int run_prepare(struct run *run, struct error *error);

/* Measures until the run is over, and writes the summary. A broken report is in output.failed. */
int run_measure(struct run *run, struct error *error);

void run_release(struct run *run);
