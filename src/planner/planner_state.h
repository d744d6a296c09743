/* SPDX-License-Identifier: MIT */
/* The state that all parts of the planner share, and adding a user probe to its plan. */
#pragma once

#include "source/plan.h"
#include "names/scope.h"
#include "util/map.h"

/* The values of --return-probes. */
enum return_probes {
	RETURNS_AUTO,
	RETURNS_ALWAYS,
	RETURNS_NEVER,
};

/* Set the first four fields, and zero the rest. */
struct planner {
	struct scope *scope;
	struct probe_plan *plan;
	enum return_probes returns;
	bool draws_tree;    /* the run shows a call tree */
	struct map files;   /* struct probed_file, by object */
	struct map planned; /* the functions that were asked for, by object and address */
	struct vec timed;   /* timing.c's struct timed, for each user function that it probes */
	struct map timed_by_address; /* the same, by object and address */
	u32 helpers; /* functions that were wanted only because a tail call goes to them */
	bool steps_need_frames; /* a uretprobe step is on a function that can end in a jump */
	const struct probed_file *own_file; /* procstat's executable, once cost.c has added it */
	/* By the entry's trap and by use of a return probe: 1 + the cost function's index, or 0. */
	u32 costs[2][2];
};

/* Returns the plan's file for @object, which is added on first use. NULL if that fails. */
struct probed_file *planner_file_of(struct planner *planner, const struct object *object);

/*
 * Adds @probe on the instruction at @address in @object, filling in its `file` and `offset`. An
 * address outside the file's code gets no probe. Returns 0 or -ENOMEM.
 */
int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe);
