/* SPDX-License-Identifier: MIT */
/* Rebuilds the summary that a cut-off run lacks, by adding up the records of its intervals. */
#pragma once

#include "records/aggregator.h"
#include "records/view.h"
#include "replay/owners.h"

/* To begin, set `views`, zero the rest, and call owners_init() on `owners`. */
struct totals {
	const struct view *const *views;
	bool intervals_over; /* the caller sets this once the last whole interval has been added */
	struct owners owners;
	struct aggregator sums;
	struct bitset ended; /* the ids of the processes whose `process` record has been added */
};

/* Takes the next record of the run, which must not be a total. Returns 0 or -ENOMEM. */
int totals_add(struct totals *totals, const struct record *record);

/*
 * Writes to @sink a `process` record for each process that has none, the totals, and an `end`
 * record. Writes nothing if no `start` record was added. Returns 0 or -ENOMEM.
 */
int totals_put(struct totals *totals, struct sink *sink);

void totals_clear(struct totals *totals);
