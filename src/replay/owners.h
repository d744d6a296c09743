/* SPDX-License-Identifier: MIT */
/*
 * Which processes and threads keep rows of their own in the totals of a cut-off run. The limits are
 * those of stats/compact.h. A saved run does not say when a thread or a non-member exited, so of
 * those it is the first to appear that are kept.
 */
#ifndef REPLAY_OWNERS_H
#define REPLAY_OWNERS_H

#include "records/record.h"
#include "util/bitset.h"

struct owners {
	u64 last_saved_id; /* the ids of the groups come after it */
	u64 thread_limit;
	u64 exited;
	struct bitset members;
	struct bitset folded;
	struct bitset crowded; /* processes of which a thread was refused a row */
	struct map threads;    /* those with rows, by proc_id and tid */
	struct map holders;    /* non-members with rows */
	struct vec groups;     /* each stands for the folded processes of one name */
	struct map groups_by_name;
	struct map moving; /* by proc_id, the group of each process whose rows have yet to move */
};

/* @live_threads is the room that threads get beyond the limit on exited ones. */
void owners_init(struct owners *owners, u64 last_saved_id, u64 live_threads);

/* Takes in a `process` record, and folds that process if it is past the limit. 0 or -ENOMEM. */
int owners_note_exit(struct owners *owners, const struct record *process);

/* Rewrites the ids and names in @row to those that it is added up under. 0 or -ENOMEM. */
int owners_assign(struct owners *owners, struct record *row);

bool owners_is_folded(const struct owners *owners, u64 id);
bool owners_is_group(const struct owners *owners, u64 id);

/* How many members the group with @id stands for. */
u64 owners_group_size(const struct owners *owners, u64 id);

/* Says that every row of a folded process has been assigned again. */
void owners_note_moved(struct owners *owners);

void owners_clear(struct owners *owners);

#endif
