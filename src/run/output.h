/* SPDX-License-Identifier: MIT */
/* Dating records and handing them to every report. */
#ifndef RUN_OUTPUT_H
#define RUN_OUTPUT_H

#include "records/report.h"
#include "run/spool.h"
#include "util/error.h"

struct output {
	struct sink sink;
	const struct vec *reports;
	bool quiet;
	u64 started; /* CLOCK_MONOTONIC at the run's start */
	u64 date;    /* for the records that come next */
	bool failed; /* some report is broken, and its error has been printed */
	struct spools spools;
};

void output_init(struct output *output, const struct vec *reports, bool quiet);

/* Dates the records that come next: they are about @time into the run. */
void output_set_time(struct output *output, u64 time);

void output_flush(struct output *output);

/* From now on no report and no notice waits for its reader. */
void output_spool(struct output *output);

/* Whether so much is held back that no more should be made. */
bool output_is_clogged(const struct output *output);

/* Undoes output_spool(). If anything is still held back it is lost, and the output has failed. */
void output_unspool(struct output *output);

#endif
