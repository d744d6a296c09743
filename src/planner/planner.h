/* SPDX-License-Identifier: MIT */
/*
 * The planner turns names into a plan of probes, chosen so that none can harm a process that hits
 * it. Its user fills a scope (running.h, libraries.h), adds functions (func.h) and point
 * probes (points.h), and calls planner_finish(). This header includes all of those. The planner's
 * own parts include planner_state.h instead.
 *
 * A probe's cookie alone says what a hit means, so each source has one handler for every kind of
 * probe. src/elf/sweep.c finds a function's exits by following its jumps. The probes on one
 * instruction fire in no set order, so the planner merges them where the order matters.
 */
#pragma once

#include "planner/cost.h"
#include "planner/func.h"
#include "names/libraries.h"
#include "names/match.h"
#include "planner/points.h"
#include "names/running.h"

/* Completes the plan, once all functions and point probes have been added. */
int planner_finish(struct planner *planner, struct error *error);

/* Frees the planner's own state. The plan and the scope stay the caller's. */
void planner_release(struct planner *planner);
