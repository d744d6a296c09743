/* SPDX-License-Identifier: MIT */
/* Choosing the functions that --func and --calls time. */
#pragma once

#include "planner/planner_state.h"

/*
 * Adds to the plan the functions that match @patterns, or all of the executable's if that list is
 * empty. Those that match the patterns in @more are added in either case.
 */
int planner_add_functions(struct planner *planner, const struct vec *patterns,
			  const struct vec *more, struct error *error);

/*
 * Makes the plan's functions that match @patterns roots of the call tree, or with @hidden hides
 * them from it. It adds no function to the plan.
 */
int planner_flag_functions(struct planner *planner, const struct vec *patterns, bool hidden,
			   struct error *error);
