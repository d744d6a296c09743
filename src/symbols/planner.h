/* SPDX-License-Identifier: MIT */
/* From names to a plan of probes, chosen so that none can harm a process that hits it. */
#ifndef SYMBOLS_PLANNER_H
#define SYMBOLS_PLANNER_H

#include "model/probe.h"
#include "symbols/code.h"
#include "symbols/match.h"
#include "util/map.h"

enum return_probes {
	RETURNS_AUTO,
	RETURNS_ALWAYS,
	RETURNS_NEVER,
};

/* Set the first three, and zero the rest. */
struct planner {
	struct scope *scope;
	struct probe_plan *plan;
	enum return_probes returns;
	struct map files;   /* struct probed_file, by object */
	struct map planned; /* functions, by object and address */
	struct vec pending; /* functions.c's, while it works */
	struct map pending_by_address;
	u32 helpers;
	size_t examined;      /* how many of the scope's objects have been, for these: */
	bool hazardous;	      /* a return probe could break the target */
	bool switches_stacks; /* even one on a function that calls nothing */
	const struct probed_file *own_file;
	u32 costs[2][2]; /* 1 + the index of the own function for each way of probing */
};

/* Where one function is probed. */
struct approach {
	u64 flags; /* for every probe's cookie */
	bool return_probe;
	bool unprobed;
	const char *untimed; /* why it has no exits, or no probes at all */
	enum first_instruction first;
	struct exits exits;
};

/* These return 0 or -ENOMEM, unless they take an error. */

/* approach.c. The caller frees the exits' sites. */
int planner_approach(struct planner *planner, const struct match *match, struct approach *approach);

/* Adds a probe on an instruction of @object, with `file` and `offset` filled in. */
int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe);

/* cost.c: the own function that is probed in the same way, or NO_FUNCTION. */
int planner_cost_of(struct planner *planner, const struct approach *approach, u32 *function);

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
int planner_add_marks(struct planner *planner, const struct vec *steps, const struct vec *counts,
		      struct error *error);

void planner_release(struct planner *planner);

#endif
