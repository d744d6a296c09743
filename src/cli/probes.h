/* SPDX-License-Identifier: MIT */
/*
 * Resolves the options that name probes against the target's files. These functions return -EINVAL
 * for a mistake by the user.
 */
#pragma once

#include <stdio.h>

#include "cli/options.h"

struct scope;

/* Opens the scope of the target's files. */
int probes_open_scope(struct scope *scope, const struct target *target, struct error *error);

/* Fills the plan in options->config, whose target is open. */
int probes_plan(struct options *options, struct error *error);

/* Prints the output of --list to @file. */
int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error);
