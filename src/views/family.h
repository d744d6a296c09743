/* SPDX-License-Identifier: MIT */
/* A run's `process` records, linked by descent and added up. */
#ifndef VIEWS_FAMILY_H
#define VIEWS_FAMILY_H

#include "records/table.h"

struct relative;

/* Processes that are shown as one. */
struct kin {
	union comm comm;
	char outcome[NOTE_SIZE];
	u64 pid; /* of one of them */
	u64 count;
	u64 failed;
	u64 start_ns; /* the earliest */
	u64 wall_ns;
	u64 own_ns;
	u64 most_ns;  /* the greatest own_ns of one */
	u64 total_ns; /* with descendants */
	u64 depth;
	bool crowd; /* no process, but the parent of those that found no room */
	const struct relative *last_parent; /* of the one that was added last */
	struct vec children; /* of struct kin: those with one name and one outcome are one */
};

struct relative {
	struct kin self; /* its children are not used */
	u64 parent_id;
	char *command;	  /* its command line, cut to fit, or NULL */
	bool repeats;	  /* it or a descendant has two children of one name */
	bool step;	  /* it is the topmost that has a command line and repeats nothing */
	bool within_step; /* or is one */
	struct relative *parent;
	struct relative *first_child;
	struct relative *next_sibling;
	struct kin *kin;
};

/* All zeros is an empty one. */
struct family {
	struct vec relatives;
	struct map by_id;
	struct map parents; /* the ids that they name as that */
	size_t likes;	    /* children of the crowd */
	struct kin root;    /* stands above those whose parent was no member */
	struct map kin_by_place;
	struct vec commands; /* of struct kin: all that have one name */
	struct map commands_by_name;
};

/* These return 0 or -ENOMEM. */
int family_add(struct family *family, const struct record *process, int command_width);

/* Fills in `root`, `commands` and the steps, once every process has been added. */
int family_settle(struct family *family);

void kin_add(struct kin *sum, const struct kin *more);
void family_clear(struct family *family);

#endif
