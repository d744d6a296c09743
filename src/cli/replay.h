/* SPDX-License-Identifier: MIT */
/* --replay: reads a saved run, and writes it to the chosen outputs. */
#pragma once

#include "cli/options.h"
#include "replay/replay.h"

/* Opens and surveys @path, or standard input for "-". Release its reader even after a failure. */
int saved_open(struct replay *replay, const char *path, struct options *options,
	       struct error *error);

/* Prints its own errors. Returns 0, -EINVAL for a usage error or a bad file, or another errno. */
int replay_file(struct options *options);
