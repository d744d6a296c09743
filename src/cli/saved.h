/* SPDX-License-Identifier: MIT */
/* Opens a saved run that the command line names. */
#pragma once

#include "cli/options.h"
#include "replay/replay.h"

/* Opens @path, or standard input for "-", and surveys it. Always release its reader. */
int saved_open(struct replay *replay, const char *path, struct options *options,
	       struct error *error);
