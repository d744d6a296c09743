/* SPDX-License-Identifier: MIT */
/*
 * Adds records up. An aggregator keeps one sum for each record type and each combination of values
 * in that type's key fields, and combines the other fields as their roles say (enum field_role).
 * A field of a sum is set if it was set in any record, else null if it was null in any.
 */
#pragma once

#include "records/record.h"
#include "util/map.h"

/* All zeros is an empty aggregator. */
struct aggregator {
	struct vec sums; /* in the order in which their keys first appeared */
	struct map by_key;
};

/* Adds @record to the sum with its type and keys, copying what it needs. Returns 0 or -ENOMEM. */
int aggregator_add(struct aggregator *aggregator, const struct record *record);

/*
 * The next two functions give a sum as a record with no time and no timeframe. Its strings and
 * lists belong to the aggregator, and are valid until that is next changed.
 */

/* Replaces @record by the sum that has its type and keys. Returns false if there is none. */
bool aggregator_find(const struct aggregator *aggregator, struct record *record);

/* Iterates over the sums of @type. Start with *@cursor at 0. Returns false after the last one. */
bool aggregator_next(const struct aggregator *aggregator, const struct record_type *type,
		     size_t *cursor, struct record *out);

/* Gives @sink each sum of @type, as a record of @timeframe. */
void aggregator_put(const struct aggregator *aggregator, const struct record_type *type,
		    struct timeframe timeframe, struct sink *sink);

enum revision {
	REVISION_KEEP,
	REVISION_DROP,
	REVISION_MOVE, /* the callback has changed the keys, so the sum joins another */
};

/*
 * Calls @decide on each sum. It returns an enum revision, or -ENOMEM, which keeps that sum.
 * Returns 0 or -ENOMEM.
 */
int aggregator_revise(struct aggregator *aggregator,
		      int (*decide)(void *context, struct record *sum), void *context);

/* Frees all sums of a struct aggregator, which leaves it empty. */
void aggregator_clear(void *state);
