/* SPDX-License-Identifier: MIT */
/*
 * Decides which processes and threads keep rows of their own in the totals of a cut-off run, and
 * which are compacted into a rollup. The limits are those of stats/compact.h. A saved run
 * does not say when a thread or a non-member exited, so of those the first to appear are kept.
 */
#pragma once

#include "records/record.h"
#include "util/bitset.h"

/* The sets hold proc_ids. */
struct owners {
	u64 last_saved_id; /* the greatest in the file; rollups get the ids after it */
	u64 thread_limit;
	u64 exited; /* how many members have exited */
	struct bitset members;
	struct bitset compacted;
	struct bitset out_of_threads; /* processes with a thread that was refused a row */
	struct map threads;	      /* the threads that have rows, by proc_id and tid */
	struct map non_members;	      /* the non-members that have rows, by proc_id */
	struct vec rollups;	      /* the rollups, in the order of their ids */
	struct map rollups_by_name;
	/*
	 * By proc_id, the rollup of each compacted process whose rows have yet to move. The caller
	 * empties this when it has assigned all such rows again.
	 */
	struct map moving;
};

/* @live_threads is how many threads may have rows on top of the limit on exited threads. */
void owners_init(struct owners *owners, u64 last_saved_id, u64 live_threads);

/* Takes a `process` record. Past the limit, that process is compacted. Returns 0 or -ENOMEM. */
int owners_note_exit(struct owners *owners, const struct record *process);

/*
 * Rewrites the ids and names in @row to those that it is to be added up under: a rollup's
 * for a compacted process, and "(other)" for a thread past the limit. Returns 0 or -ENOMEM.
 */
int owners_assign(struct owners *owners, struct record *row);

/* Whether @row names a process that has been compacted, and so must be assigned again. */
bool owners_any_compacted(const struct owners *owners, const struct record *row);

/* If @row belongs to a rollup, sets its field `folded` to the rollup's number of members. */
void owners_fill_folded(const struct owners *owners, struct record *row);

void owners_clear(struct owners *owners);
