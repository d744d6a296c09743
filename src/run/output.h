/* SPDX-License-Identifier: MIT */
/* The sink at the end of the data's path: it dates each record and hands it to every report. */
#pragma once

#include "records/report.h"
#include "run/spool.h"
#include "util/error.h"

struct output {
	struct sink sink;
	struct sink analysed; /* takes each record after the analysers, and those that they make */
	struct vec analysers;
	const struct vec *reports;
	bool quiet;  /* summary only: log and interval records are dropped */
	u64 started; /* CLOCK_MONOTONIC at the run's start */
	u64 date;    /* wall-clock time for the records that come next */
	bool failed; /* some report is broken, and its error has been printed */
	struct spools spools;
};

void output_init(struct output *output, const struct vec *reports, bool quiet);

/* Passes every record through the analysers of @views. Returns 0 or -ENOMEM. */
int output_analyse(struct output *output, const struct view *const *views);

void output_release(struct output *output);

/* Sets the date of the records that come next. @time is in nanoseconds since the run began. */
void output_set_time(struct output *output, u64 time);

/* Flushes every stream, and publishes the snapshots that are due. */
void output_flush(struct output *output);

/* Routes reports and notices through spools, so that writing never blocks on a slow reader. */
void output_spool(struct output *output);

/* Whether the spools hold so much that the run should stop producing records. */
bool output_is_clogged(const struct output *output);

/* Undoes output_spool(). Anything that the spools still hold is lost, and sets `failed`. */
void output_unspool(struct output *output);
