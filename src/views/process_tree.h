/* SPDX-License-Identifier: MIT */
/* A run's `process` records, linked by descent and added up. */
#ifndef VIEWS_PROCESS_TREE_H
#define VIEWS_PROCESS_TREE_H

#include "records/table.h"

struct tree_process;

/* Processes that are shown as one. */
struct tree_node {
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
	bool overflow; /* no process, but the parent of those that found no room */
	const struct tree_process *last_parent; /* of the one that was added last */
	struct vec children; /* of struct tree_node: those with one name and one outcome are one */
};

struct tree_process {
	struct tree_node self; /* its children are not used */
	u64 parent_id;
	char *command;	  /* its command line, cut to fit, or NULL */
	bool repeats;	  /* it or a descendant has two children of one name */
	bool step;	  /* it is the topmost that has a command line and repeats nothing */
	bool within_step; /* or is one */
	struct tree_process *parent;
	struct tree_process *first_child;
	struct tree_process *next_sibling;
	struct tree_node *node;
};

/* All zeros is an empty one. */
struct process_tree {
	struct vec processes;
	struct map by_id;
	struct map parents;	/* the ids that they name as that */
	size_t overflow_groups; /* children of the overflow */
	struct tree_node root;	/* stands above those whose parent was no member */
	struct map nodes;
	struct vec commands; /* of struct tree_node: all that have one name */
	struct map commands_by_name;
};

/* These return 0 or -ENOMEM. */
int process_tree_add(struct process_tree *tree, const struct record *process, int command_width);

/* Fills in `root`, `commands` and the steps, once every process has been added. */
int process_tree_finish(struct process_tree *tree);

void tree_node_add(struct tree_node *sum, const struct tree_node *more);

/* Frees what a struct process_tree holds. */
void process_tree_clear(void *state);

#endif
