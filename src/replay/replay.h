/* SPDX-License-Identifier: MIT */
/*
 * Giving a saved run's records to the reports again. The whole file is checked first, so that one
 * which is refused has replaced no output.
 */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "replay/reader.h"
#include "run/output.h"

/* Set the reader as it asks, and zero the rest. */
struct replay {
	struct reader reader;

	/* What replay_survey() finds. */
	const struct view *views[MAX_VIEWS];
	struct value top; /* absent in a run of release 0.1.0 */
	bool histograms;
	bool quiet;
	bool cut_off;
	u64 intervals;
	u64 last_line;		/* of a record; the file may be growing */
	u64 last_interval_line; /* of an `interval` record */
	u64 last_id;		/* the greatest proc_id */
	u64 thread_rows;	/* in the interval that is being read */
	u64 most_thread_rows;	/* in any one interval */
};

/* These return 0, or a negative errno with @error filled: -EINVAL if the file is at fault. */
int replay_survey(struct replay *replay, struct error *error);
int replay_render(struct replay *replay, struct output *output, struct error *error);

#endif
