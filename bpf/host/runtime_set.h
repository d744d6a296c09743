/* SPDX-License-Identifier: MIT */
/* Finds the runtimes of the members, and leaves the hooks a hint of each. */
#pragma once

#include "bpf/host/collect.h"
#include "runtimes/discover.h"

/* A member that has been looked at. */
struct examined {
	u32 slot;
	struct identity who;
	u16 epoch;
	u32 next_look_sleeps;
	u64 looked_at;
	struct runtime *runtime; /* NULL if it has none */
	bool has_gc;		 /* `gc` has been read */
	u64 gc[GC_SUMS];
};

struct runtime_set {
	const struct collector *collector;
	struct reader reader;
	struct runtime_store store;
	struct map by_slot; /* of struct examined */
	u64 looks;	    /* that a sample has asked for */
	u32 layouts;	    /* the index of the newest */
};

/* These return 0 or -ENOMEM. Release the set even if the first fails. */
int runtime_set_init(struct runtime_set *set, const struct collector *collector);

/* Looks at up to @most of the members that are due for it. A new one is, if @all. */
int runtime_set_examine(struct runtime_set *set, bool all, u32 most);

/*
 * Sets @runtime to that of the process which had @slot and @choice, or to NULL. The process is
 * looked at now if its hint says that it has a runtime, or if the caller @suspects that.
 */
int runtime_set_find(struct runtime_set *set, u32 slot, union runtime_choice choice, bool suspects,
		     struct runtime **runtime);

/* The member's record, or NULL if it has ended, left the target or begun another program. */
struct core_process *examined_process(const struct runtime_set *set, const struct examined *one);

/* Frees what is kept of the members that have ended. */
int runtime_set_prune(struct runtime_set *set);

/* Adds @width sums to the runtime view, for @one or, if that is NULL, for the whole target. */
int runtime_set_count(const struct runtime_set *set, const struct examined *one, u32 topic,
		      u32 number, const u64 *sums, u32 width);

void runtime_set_release(struct runtime_set *set);
