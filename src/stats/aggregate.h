/* SPDX-License-Identifier: MIT */
/*
 * The keyed table that holds every view's figures. It maps an owner and a dimension to sums or to
 * a distribution, and keeps each twice: for the open interval, and for all the intervals before.
 * So the intervals of a run add up to its totals exactly.
 */
#pragma once

#include "account/budget.h"
#include "stats/distribution.h"
#include "stats/process.h"

/* Any pointer may be NULL. Compaction replaces an exited process with its rollup. */
struct aggregate_key {
	struct process *process;
	struct thread *thread; /* of that process */
	struct process *peer;  /* a second process that the figure is about */
	u64 dimension;	       /* up to the view: a CPU, a subject, a probe's index */
};

/* A number that tells the key's thread, or else its process, from all others. */
static inline u64 aggregate_owner(struct aggregate_key key)
{
	return key.thread ? (uintptr_t)key.thread : (uintptr_t)key.process;
}

struct aggregate_entry {
	struct aggregate_key key;
	u32 width;    /* how many sums it has, or 0 if it has a distribution */
	bool changed; /* in the open interval */
	u64 values[]; /* the open interval's, and then the earlier intervals' */
};

/* All zeros is an empty aggregate with no limit. */
struct aggregate {
	struct vec entries; /* oldest first */
	struct vec changed;
	struct map by_key;
	size_t limit; /* on its entries, or 0 */
	u64 *lost;    /* counts each addition that the limit refuses */
	struct distribution discarded;
};

/* Adds to the open interval. A key always has the same @width. Returns 0 or -ENOMEM. */
int aggregate_add(struct aggregate *aggregate, struct aggregate_key key, const u64 *sums,
		  u32 width);

/* The open interval's distribution, for the caller to add to. NULL if memory ran out. */
struct distribution *aggregate_distribution(struct aggregate *aggregate, struct aggregate_key key);

/* Adds the open interval of @more, whose keys name no process. Returns 0 or -ENOMEM. */
int aggregate_merge(struct aggregate *aggregate, const struct aggregate *more);

/* Closes the open interval and opens the next. Returns 0 or -ENOMEM. */
int aggregate_rotate(struct aggregate *aggregate);

/*
 * Lets @rekey change each key, and merges the entries that then have the same one. Both functions
 * return 0 or -ENOMEM.
 */
int aggregate_rekey(struct aggregate *aggregate,
		    int (*rekey)(void *context, struct aggregate_key *key), void *context);

void aggregate_clear(struct aggregate *aggregate);

/* The readers follow. With @total they read the closed intervals, and otherwise the open one. */

static inline const struct vec *aggregate_entries(const struct aggregate *aggregate, bool total)
{
	return total ? &aggregate->entries : &aggregate->changed;
}

/* NULL if nothing has been added under @key. */
const struct aggregate_entry *aggregate_find(const struct aggregate *aggregate,
					     struct aggregate_key key);

static inline const u64 *entry_sums(const struct aggregate_entry *entry, bool total)
{
	return entry->values + (total ? entry->width : 0);
}

static inline const struct distribution *entry_distribution(const struct aggregate_entry *entry,
							    bool total)
{
	return (const struct distribution *)entry->values + total;
}
