/* SPDX-License-Identifier: MIT */
/* Wording and number formats that several reports share. */
#pragma once

#include "records/view.h"
#include "util/duration.h"

#define PHRASE_SIZE 320
#define CUT_OFF_PHRASE "The saved run is cut off. This covers what it has, up to its last interval."
#define DISTORTED_PHRASE "That distorts the times and their shares: leave out the busiest probes."

/* Descriptions of the run, made from the `start` record and escaped for a terminal. */
struct run_phrases {
	char target[PHRASE_SIZE];
	char host[PHRASE_SIZE]; /* " on db-3", or "" if the run does not say */
	char backend[PHRASE_SIZE];
	char machine[PHRASE_SIZE];
	char unmeasured[PHRASE_SIZE];
	u64 started;
};

void phrase_run(struct run_phrases *phrases, const struct record *start);

/* Describes a `run` record of a comparison, unescaped. Returns @out. */
char *phrase_compared_run(char out[PHRASE_SIZE], const struct record *run);

/* The `target` of a `start` or a `run` record, shortened to fit a heading. */
char *phrase_target(char out[PHRASE_SIZE], const struct record *run);

/* Formats the date @ns in local time, with a strftime() @format. Returns @out. */
char *phrase_time(char out[DATE_SIZE], const char *format, u64 ns);

/*
 * Puts the @index'th loss of an `interval` or `end` record in words, such as "3 hits that found no
 * room". False if nothing of that kind was lost, or too little to matter.
 */
bool phrase_loss(char out[PHRASE_SIZE], const struct view *const *views,
		 const struct record *closing, size_t index);

/*
 * Writes the last line about a run's losses: that nothing was lost, or the size of a loss too small
 * to matter. @others says whether a loss or gap was already shown. Returns false if there is
 * nothing to say.
 */
bool phrase_loss_footnote(char out[PHRASE_SIZE], const struct record *closing, bool others);

/* Writes what user-space probes cost the target. Returns false, with @out empty, if nothing. */
bool phrase_overhead(char out[PHRASE_SIZE], const struct record *end);

/* Whether that cost is enough to mislead, so that DISTORTED_PHRASE should follow. */
bool overhead_distorts(const struct record *end);

/* For a format with no place for remarks: warns on standard error if that cost distorts the run. */
void notice_overhead(const struct record *end);

/* For a format with no place for remarks: prints the losses and that warning on standard error. */
void notice_losses(const struct view *const *views, const struct record *end);

/*
 * Returns a log record as a line of text, unescaped and with no newline, which the caller frees.
 * Returns NULL if memory ran out.
 */
char *phrase_log_line(const struct view *const *views, const struct record *record);

/* Formats a table's number in its column's @style. A percentage is of @whole_ns. Returns @out. */
char *phrase_figure(char out[DURATION_SIZE], enum column_style style, u64 number, u64 whole_ns);

/* Formats a bound of a histogram's bucket. @powers is false for a linear one. Returns @out. */
char *phrase_bound(char out[DURATION_SIZE], u64 ns, bool powers);
