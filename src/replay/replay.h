/* SPDX-License-Identifier: MIT */
/*
 * Feeds the records of a saved run to the reports. A first pass checks the whole file, so that no
 * output file has been overwritten if it is refused.
 */
#pragma once

#include "replay/excerpt.h"
#include "replay/reader.h"

/* Initialise `reader` and `excerpt` as their headers say, and zero the rest. */
struct replay {
	struct reader reader;
	struct excerpt excerpt;

	/* What replay_survey() finds. */
	const struct view *views[MAX_VIEWS];
	struct value top; /* absent in a run of release 0.1.0 */
	bool histograms;
	bool quiet;
	bool cut_off;
	bool has_definitions; /* as has a profile that was saved by interval */
	u64 intervals;
	u64 last_line;		/* of the last record; the file may grow between the passes */
	u64 last_interval_line; /* of the last `interval` record */
	u64 last_id;		/* the greatest proc_id */
	u64 thread_rows;	/* records with a tid, in the interval that is being read */
	u64 most_thread_rows;	/* the most of those in any one interval */
};

/*
 * The first pass checks the file. The second gives @sink the records, and sets *@date for each.
 * Both return 0, or a negative errno with @error filled: -EINVAL if the file is at fault.
 */
int replay_survey(struct replay *replay, struct error *error);
int replay_render(struct replay *replay, struct sink *sink, u64 *date, struct error *error);
