/* SPDX-License-Identifier: MIT */
/*
 * Measuring what probes cost. procstat has a few empty functions of its own, the cost functions. It
 * probes and times them like the target's, so all of their time is the probes' overhead.
 */
#pragma once

#include "planner/planner_state.h"

/*
 * Sets @function to the index of the cost function with that kind of entry trap, and with a return
 * probe or an exit probe. It is added to the plan on first use. The index is NO_FUNCTION if
 * procstat's executable cannot be opened. Returns 0 or -ENOMEM.
 */
int planner_cost_of(struct planner *planner, enum trap_kind entry_trap, bool return_probe,
		    u32 *function);
