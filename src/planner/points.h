/* SPDX-License-Identifier: MIT */
/* Point probes, which only report that they were hit: the steps of --chain, and --count. */
#pragma once

#include "planner/planner_state.h"

/* Adds the probes for @steps and @counts. Both lists are in the form that probe_steps_parse()
 * gives. */
int planner_add_points(struct planner *planner, const struct vec *steps, const struct vec *counts,
		       struct error *error);
