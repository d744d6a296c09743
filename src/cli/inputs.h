/* SPDX-License-Identifier: MIT */
/* The files that no output may replace: the run's inputs, and any program or script. */
#pragma once

#include <sys/stat.h>

#include "cli/options.h"

/* Says what @file is if it is among the @saved runs, which are as for outputs_open(). Else NULL. */
const char *input_saved(const struct options *options, const struct stat *const *saved,
			const struct stat *file);

/*
 * Says what the regular file @file at @path is, such as "the chain file", or returns NULL if a
 * report may replace it.
 */
const char *input_of_run(const struct options *options, const struct stat *const *saved,
			 const char *path, const struct stat *file);
