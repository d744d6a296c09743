/* SPDX-License-Identifier: MIT */
/* Opens a saved run that the command line names. */
#pragma once

#include <sys/stat.h>

#include "cli/options.h"
#include "replay/replay.h"

struct saved_run {
	struct replay replay;
	struct stat status;
};

/* Opens @path, or standard input for "-", and surveys it. Always release its reader. */
int saved_open(struct saved_run *saved, const char *path, const struct options *options,
	       struct error *error);
