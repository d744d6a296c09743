/* SPDX-License-Identifier: MIT */
/* The files that no output may replace: the run's inputs, and any program or script. */
#pragma once

#include "cli/options.h"

/* Returns -EINVAL, with what the file is, if @path is one of those files. */
int inputs_protect(const struct options *options, const char *path, struct error *error);

/* Returns -EINVAL if @file is a saved run that is being read. The error calls it @path. */
int inputs_protect_saved(const struct options *options, const char *path, const struct stat *file,
			 struct error *error);
