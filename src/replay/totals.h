/* SPDX-License-Identifier: MIT */
/* Rebuilds the summary that a cut-off run or an excerpt lacks, from its intervals' records. */
#pragma once

#include "records/aggregator.h"
#include "records/view.h"
#include "replay/owners.h"

/* To begin, set `views` and `cut_off`, zero the rest, and call owners_init() on `owners`. */
struct totals {
	const struct view *const *views;
	bool cut_off;
	bool intervals_over; /* the caller sets this once the last whole interval has been added */
	struct owners owners;
	/*
	 * The `request` and `peer` records of the last whole interval, and of the one being read.
	 */
	struct aggregator last_turns, next_turns;
	struct aggregator sums;
	struct vec rebuilders;
	struct aggregator exits; /* the `process` records that are held back */
	struct bitset ended; /* the ids of the processes whose `process` record has been added */
};

/* Has the views' rebuilders write to @sink, within totals_put(). Returns 0 or -ENOMEM. */
int totals_open(struct totals *totals, struct sink *sink);

/* Takes the next record of the run, which must not be a total. Returns 0 or -ENOMEM. */
int totals_add(struct totals *totals, const struct record *record);

/*
 * For an excerpt, where a `process` record's own figures may reach back before it. The first holds
 * one back. The second, called when the interval's rows have been added, gives each the sum of its
 * rows, adds it and writes it to @sink. They return 0 or -ENOMEM.
 */
int totals_hold_exit(struct totals *totals, const struct record *process);
int totals_put_exits(struct totals *totals, struct sink *sink);

/*
 * Writes to @sink a `process` record for each process that has none, the totals, and an `end`
 * record. Writes nothing if no `start` record was added. Returns 0 or -ENOMEM.
 */
int totals_put(struct totals *totals, struct sink *sink);

void totals_clear(struct totals *totals);
