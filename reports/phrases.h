/* SPDX-License-Identifier: MIT */
/* The words that several forms use to tell a person about a run. */
#ifndef REPORTS_PHRASES_H
#define REPORTS_PHRASES_H

#include "records/view.h"
#include "util/duration.h"

#define PHRASE_SIZE 320
#define CUT_OFF_PHRASE "The saved run is cut off. This covers what it has, up to its last interval."
#define DISTORTED_PHRASE "That distorts the times and their shares: leave out the busiest probes."

/* From the `start` record. They are escaped for a terminal. */
struct run_phrases {
	char target[PHRASE_SIZE];
	char backend[PHRASE_SIZE];
	char machine[PHRASE_SIZE];
	char unmeasured[PHRASE_SIZE];
	u64 started;
};

static inline const char *plural(u64 count, const char *ending)
{
	return count == 1 ? "" : ending;
}

void phrase_run(struct run_phrases *phrases, const struct record *start);

/* In local time, by a format of strftime(). Returns @out. */
char *phrase_time(char out[DATE_SIZE], const char *format, u64 ns);

/*
 * Puts the @index'th loss of an `interval` or `end` record in words, such as "3 hits that found no
 * room". False if nothing of that kind was lost, or too little to matter.
 */
bool phrase_loss(char out[PHRASE_SIZE], const struct view *const *views, const struct record *close,
		 size_t index);

/*
 * The quiet line under a run's losses: that there were none, or the share of one that is too small
 * to matter. @others says whether any line stands above it. False if there is nothing to say.
 */
bool phrase_loss_footnote(char out[PHRASE_SIZE], const struct record *close, bool others);

/* What user probes cost the target, from an `end` record. False if there were none. */
bool phrase_overhead(char out[PHRASE_SIZE], const struct record *end);

/* Whether that cost is enough to mislead, so that DISTORTED_PHRASE should follow. */
bool overhead_distorts(const struct record *end);

/* For a form that has no place for it: says so on standard error if the cost does distort. */
void notice_overhead(const struct record *end);

/* For a form that has no place for them: tells an `end` record's losses on standard error. */
void notice_losses(const struct view *const *views, const struct record *end);

/* Unescaped and unfinished, for the caller to free. NULL if memory ran out. */
char *phrase_log_line(const struct view *const *views, const struct record *record);

/* A number of a table, with its unit. Returns @out. */
char *phrase_figure(char out[DURATION_SIZE], enum column_style style, u64 number, u64 span_ns);

/* A bound of a histogram's bucket. Returns @out. */
char *phrase_bound(char out[DURATION_SIZE], u64 ns, bool powers);

#endif
