/* SPDX-License-Identifier: MIT */
/* The files that a run depends on, which no output may replace. They are known by their inodes. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include <sys/stat.h>

#include "cli/options.h"
#include "model/probe.h"

#define INPUT_REPLAYED "the run that is being replayed"

/*
 * Each of these says what the regular file @file at @path is to the run, such as "the chain file",
 * or returns NULL if it is no input.
 */

/* From the command line alone. @replayed is the file of a replay, or NULL. */
const char *input_of_options(const struct options *options, const struct stat *replayed,
			     const char *path, const struct stat *file);

/* From the programs and libraries that the target runs, and the files that are probed. */
const char *input_of_target(const struct target *target, const struct probe_plan *plan,
			    const char *path, const struct stat *file);

#endif
