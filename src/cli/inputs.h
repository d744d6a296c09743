/* SPDX-License-Identifier: MIT */
/* The files that no output may replace: the run's inputs, and any program or script. */
#pragma once

#include "cli/options.h"

/* Returns -EINVAL, with what the file is, if @path is one of those files. */
int inputs_protect(const struct options *options, const char *path, struct error *error);

/* The same for @file, which messages call @path, but checks only for the saved runs. */
int inputs_protect_saved(const struct options *options, const char *path, const struct stat *file,
			 struct error *error);
