/* SPDX-License-Identifier: MIT */
/*
 * The options that name probes, resolved against the target's files. -EINVAL is the user's mistake.
 */
#ifndef CLI_PROBES_H
#define CLI_PROBES_H

#include "cli/options.h"
#include "model/probe.h"

/* @plan is to be released after a failure too. */
int probes_plan(const struct options *options, const struct target *target, struct probe_plan *plan,
		struct error *error);

/* --list */
int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error);

#endif
