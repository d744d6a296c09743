/* SPDX-License-Identifier: MIT */
/* From names to a plan of probes, chosen so that none can harm a process that hits it. */
#ifndef SYMBOLS_PLANNER_H
#define SYMBOLS_PLANNER_H

#include "source/plan.h"
#include "symbols/code.h"
#include "symbols/match.h"
#include "util/map.h"

enum return_probes {
	RETURNS_AUTO,
	RETURNS_ALWAYS,
	RETURNS_NEVER,
};

/* Set the first four, and zero the rest. */
struct planner {
	struct scope *scope;
	struct probe_plan *plan;
	enum return_probes returns;
	bool draws_tree;
	struct map files;   /* struct probed_file, by object */
	struct map planned; /* functions, by object and address */
	struct vec timed;   /* timing.c's: the user functions whose calls are followed */
	struct map timed_by_address;
	u32 helpers;
	bool steps_need_frames; /* a uretprobe step is on a function that can end in a jump */
	const struct probed_file *own_file;
	u32 costs[2][2]; /* 1 + the index of the own function for each way of probing */
};

/* Where one function is probed. */
struct probe_strategy {
	u64 flags; /* for every probe's cookie */
	bool return_probe;
	bool unprobed;
	const char *untimed;	   /* why it has no exits, or no probes at all */
	enum trap_kind entry_trap; /* that of the probe on its entry */
	struct exits exits;
};

/* These return 0 or -ENOMEM, unless they take an error. */

/*
 * functions.c. With no @patterns it takes all of the executable's. @more are patterns to add to
 * either.
 */
int planner_add_functions(struct planner *planner, const struct vec *patterns,
			  const struct vec *more, struct error *error);

/*
 * Makes roots of the call tree, or with @hidden hides from it, the functions that have been added
 * and fit.
 */
int planner_flag_functions(struct planner *planner, const char *pattern, bool hidden,
			   struct error *error);

/* marks.c: both lists are of steps, as from spec_parse(). */
int planner_add_points(struct planner *planner, const struct vec *steps, const struct vec *counts,
		       struct error *error);

/* planner.c: completes the plan, once all functions and marks have been added. */
int planner_finish(struct planner *planner, struct error *error);
void planner_release(struct planner *planner);

/* The rest is for the files that implement it. */

/*
 * approach.c. With @pairs_exits, each exit will be paired with an entry, so the exits may lie in
 * code that other functions run too. The caller frees the exits' sites.
 */
int planner_choose_strategy(const struct planner *planner, const struct match *match,
			    bool pairs_exits, struct probe_strategy *strategy);

/*
 * timing.c: adds a function to the plan. One in user space gets its probes from the last of these.
 */
int planner_time_function(struct planner *planner, const struct match *match);
int planner_time_step(struct planner *planner, const struct match *match, u64 cookie);
int planner_add_timing_probes(struct planner *planner);
void planner_release_timing(struct planner *planner);

/* callers.c. @callees is as for code_find_calls(), and its values point to entries' cookies. */
int planner_add_call_sites(struct planner *planner, const struct object *object,
			   const struct map *callees);
int planner_add_landings(struct planner *planner, const struct object *object);

/* sites.c: the plan's file for @object, or NULL if memory ran out. */
struct probed_file *planner_file_of(struct planner *planner, const struct object *object);

/* Adds a probe on an instruction of @object, with `file` and `offset` filled in. */
int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe);

/* The same for a probe of a chain or a count. @object is NULL for one in the kernel. */
int planner_add_point(struct planner *planner, const struct object *object, u64 address,
		      struct probe probe);

/* cost.c: the own function with that first trap and way of ending, or NO_FUNCTION. */
int planner_cost_of(struct planner *planner, enum trap_kind entry_trap, bool return_probe,
		    u32 *function);

#endif
