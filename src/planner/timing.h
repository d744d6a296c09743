/* SPDX-License-Identifier: MIT */
/*
 * The probes that time a function's calls, by pairing each entry with an exit under the rules of
 * account/frames.h. The functions that return an int return 0 or -ENOMEM.
 */
#pragma once

#include "names/match.h"
#include "planner/planner_state.h"

/*
 * Adds a function that gets a row in the reports. A kernel function gets its probes at once, and a
 * user function gets them from planner_add_timing_probes().
 */
int planner_time_function(struct planner *planner, const struct match *match);

/* Times a user function so that the end of each call counts as the steps in @cookie. */
int planner_time_step(struct planner *planner, const struct match *match, u64 cookie);

/* Adds the probes of all the user functions that were given to the two functions above. */
int planner_add_timing_probes(struct planner *planner);
void planner_release_timing(struct planner *planner);
