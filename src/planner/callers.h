/* SPDX-License-Identifier: MIT */
/*
 * Probes in a function's callers. They show the end of a call that leaves by a jump to unprobed
 * code, by longjmp() or by an exception. Both functions return 0 or -ENOMEM.
 */
#pragma once

#include "planner/planner_state.h"

/*
 * Probes the direct calls of @callees in @object, and the instructions that they return to.
 * The keys of @callees are (ADDRESS, 0), and each value points to that function's entry cookie.
 */
int planner_add_call_sites(struct planner *planner, const struct object *object,
			   const struct map *callees);

/*
 * A longjmp() or an exception abandons calls without running their exits. This probes the landings
 * in @object, where the program then resumes: the instructions after calls of setjmp(),
 * __cxa_begin_catch() and the like. A hit there shows that every deeper call is over.
 */
int planner_add_landings(struct planner *planner, const struct object *object);
