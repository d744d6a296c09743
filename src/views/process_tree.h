/* SPDX-License-Identifier: MIT */
/*
 * Links a run's `process` records into a tree by parent, and adds them up in three ways: siblings
 * with the same name and outcome, all processes with the same name, and jobs.
 *
 * A job is a row of the table "Steps". In a build, it is one compiler run with its children. In
 * general it is the topmost process that has a command line, and in whose subtree no process has
 * two children of the same name.
 */
#pragma once

#include "records/table.h"

struct tree_process;

/* The sum of one or more processes, shown as one row. */
struct tree_node {
	union comm comm;
	char outcome[NOTE_SIZE];
	u64 pid; /* of the first that was added */
	u64 count;
	u64 failed;
	u64 start_ns; /* the earliest */
	u64 wall_ns;
	u64 own_ns;   /* on-CPU time */
	u64 most_ns;  /* the greatest own_ns of a single process */
	u64 total_ns; /* on-CPU time, descendants included */
	u64 depth;
	bool overflow; /* this is the made-up parent of the processes past the limit */
	const struct tree_process *last_parent; /* the parent of the process added last */
	struct vec children; /* of struct tree_node, one for each name and outcome */
};

/* One process, or past the limit all those with the same name and outcome. */
struct tree_process {
	struct tree_node self; /* its own figures; `children` is not used */
	u64 parent_id;
	char *command;	 /* its command line, shortened to fit, or NULL */
	bool repeats;	 /* it or a descendant has two children of the same name */
	bool job;	 /* it is a job, as defined above */
	bool within_job; /* it is a job, or a descendant of one */
	struct tree_process *parent;
	struct tree_process *first_child;
	struct tree_process *next_sibling;
	struct tree_node *node; /* the node that it and similar siblings are merged into */
};

/* All zeros is an empty tree. */
struct process_tree {
	struct vec processes;
	struct map by_id;
	struct map parents;	/* the set of ids that some process has as its parent_id */
	size_t overflow_groups; /* how many children the overflow node has */
	struct tree_node root;	/* its children are the processes whose parent is not a member */
	struct map nodes;	/* by the parent node, and the name and outcome */
	struct vec commands;	/* of struct tree_node, one for each name */
	struct map commands_by_name;
};

/* Adds a `process` record, with its command line shortened to @command_width. 0 or -ENOMEM. */
int process_tree_add(struct process_tree *tree, const struct record *process, int command_width);

/* Fills in `root`, `commands` and the jobs, after the last process is added. 0 or -ENOMEM. */
int process_tree_finish(struct process_tree *tree);

void tree_node_add(struct tree_node *sum, const struct tree_node *more);

/* Frees what a struct process_tree holds. */
void process_tree_clear(void *state);
