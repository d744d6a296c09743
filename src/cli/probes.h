/* SPDX-License-Identifier: MIT */
/*
 * The options that name probes, resolved against the target's files. -EINVAL is the user's mistake.
 */
#pragma once

#include <stdio.h>

#include "cli/options.h"

struct scope;

/* Fills @pids, unless it is NULL, if the members that there are now are all that there can be. */
int probes_open_scope(struct scope *scope, const struct target *target, struct vec *pids,
		      struct error *error);

/* Fills the plan in options->config, whose target is open. */
int probes_plan(struct options *options, struct error *error);

/* --list */
int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error);
