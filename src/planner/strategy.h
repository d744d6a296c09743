/* SPDX-License-Identifier: MIT */
/*
 * Choosing a user function's probe strategy: where its entry is probed, and how its returns are
 * seen.
 *
 * A return probe replaces the return address on the stack, and any code that reads or moves that
 * address then goes wrong: an exception, a backtrace, a garbage collector, a switch of stacks. A
 * signal handler can run such code inside any function, so no search for it could be complete. By
 * default the function's exit instructions are therefore probed instead.
 */
#pragma once

#include "names/match.h"
#include "planner/planner_state.h"
#include "elf/sweep.h"

struct probe_strategy {
	u64 flags;	     /* bits for the cookie of each of its probes: HIT_GO or 0 */
	bool return_probe;   /* it gets a return probe, and no probes on its exits */
	bool unprobed;	     /* not even its entry can be probed */
	const char *untimed; /* why its exits or its entry cannot be probed, or NULL */
	enum trap_kind entry_trap;
	struct exits exits;
};

/*
 * Fills @strategy for the function @match. Set @pairs_exits if each exit will be paired with an
 * entry at run time; the exits may then lie in code that other functions run too. The caller frees
 * `exits.sites`. Returns 0 or -ENOMEM.
 */
int strategy_choose(const struct planner *planner, const struct match *match, bool pairs_exits,
		    struct probe_strategy *strategy);
