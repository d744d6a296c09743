/* SPDX-License-Identifier: MIT */
/* The part of a saved run that --from and --to choose: the intervals whose middles lie in it. */
#pragma once

#include "records/record.h"
#include "util/error.h"

struct moment {
	enum {
		MOMENT_NONE,
		MOMENT_OFFSET,	    /* from the run's start */
		MOMENT_TIME_OF_DAY, /* local */
		MOMENT_DATE,
	} form;
	u64 ns;
};

/* Set `from` and `to`, and zero the rest. */
struct excerpt {
	struct moment from;
	struct moment to;

	s64 from_ns; /* the same, from the run's start */
	s64 to_ns;
	u64 seen_ns;	/* the length of the intervals so far */
	u64 after_line; /* the line of the last interval before the excerpt, or of the start */
	u64 last_line;	/* of its own last interval, or 0 if it has none */
	u64 start_ns;	/* where its first interval begins */
};

/* Reads the value of the @option --from or --to, which may be NULL. Returns 0 or -EINVAL. */
int moment_parse(struct moment *moment, const char *option, const char *text, struct error *error);

static inline bool excerpt_is_asked(const struct excerpt *excerpt)
{
	return excerpt->from.form || excerpt->to.form;
}

/* Takes each record of the whole run, and its line. */
void excerpt_survey(struct excerpt *excerpt, const struct record *record, u64 line);

/* Makes the times in a `start`, `process`, `slow` or `stall` record count from the excerpt's start.
 */
void excerpt_rebase(const struct excerpt *excerpt, struct record *record);
