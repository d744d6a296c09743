/* SPDX-License-Identifier: MIT */
/* Dating records and handing them to every report. */
#ifndef RUN_OUTPUT_H
#define RUN_OUTPUT_H

#include "model/report.h"
#include "util/error.h"

struct output {
	struct sink sink;
	const struct vec *reports;
	bool quiet;
	u64 started; /* CLOCK_MONOTONIC at the run's start */
	u64 date;    /* for the records that come next */
	bool failed; /* some report is broken, and its error has been printed */
};

void output_init(struct output *output, const struct vec *reports, bool quiet);

/* Dates the records that come next: they are about @time into the run. */
void output_set_time(struct output *output, u64 time);

void output_flush(struct output *output);

#endif
