/* SPDX-License-Identifier: MIT */
/* The state of one run, which the files of this folder share. */
#pragma once

#include "groups/census.h"
#include "limits/watch.h"
#include "run/output.h"
#include "source/source.h"
#include "target/target.h"

struct run {
	/* The caller sets these, and zeroes the rest. */
	const struct config *config;
	struct target *target;		     /* config->target, whose command it starts */
	const struct view *const *views;     /* those that are on, up to NULL */
	const struct view *const *all_views; /* by enum view_id */
	const struct vec *reports;
	u64 interval_ns;
	u64 duration_ns; /* 0 for no limit */
	bool quiet;
	u64 top; /* these two are saved, for a replay to draw the same */
	bool histograms;
	struct vec kept_options; /* the words that a next command repeats */
	int signals;		 /* a signalfd; set it to -1 */
	struct source *source;	 /* after run_prepare() */

	struct ledger ledger;
	struct results results;
	struct census census;
	struct limit_watch limits;
	struct output output;
	struct view_context contexts[MAX_VIEWS];
	int stop_signal; /* the first signal that asked the run to stop */
	u64 last_boundary;
	bool out_of_memory; /* a view has run out */
	struct losses lost_reported;
};
