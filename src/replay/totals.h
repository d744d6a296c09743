/* SPDX-License-Identifier: MIT */
/* Making up the summary that a cut-off run lacks, by the roles of its records' fields. */
#ifndef REPLAY_TOTALS_H
#define REPLAY_TOTALS_H

#include "records/view.h"
#include "replay/decode.h"
#include "replay/owners.h"

/* Set `views`, zero the rest, and call owners_init(). */
struct totals {
	const struct view *const *views;
	bool intervals_over; /* set it once the last whole interval has been added */
	struct owners owners;
	struct vec sums;
	struct map sums_by_key;
	struct bitset ended; /* the ids of the processes that have their record */
};

/* These return 0 or -ENOMEM. */

/* Takes in any record but a total. @object is what it was decoded from. */
int totals_add(struct totals *totals, const struct record *record, json_t *object);

/* Puts a `process` record for each that has none, the totals, and the `end` record. */
int totals_put(struct totals *totals, struct sink *sink);

void totals_clear(struct totals *totals);

#endif
