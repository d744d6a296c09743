/* SPDX-License-Identifier: MIT */
/* The files that no output may replace: the run's inputs, and any program or script. */
#pragma once

#include <sys/stat.h>

#include "cli/options.h"

#define INPUT_REPLAYED "the run that is being replayed"

/*
 * Says what the regular file @file at @path is, such as "the chain file", or returns NULL if a
 * report may replace it. @replayed is the file of a replay, or NULL.
 */
const char *input_of_run(const struct options *options, const struct stat *replayed,
			 const char *path, const struct stat *file);
