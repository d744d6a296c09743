/* SPDX-License-Identifier: MIT */
/* --replay: reads a saved run, and writes it to the chosen outputs. */
#pragma once

#include "cli/options.h"

/* Prints its own errors. Returns 0, -EINVAL for a usage error or a bad file, or another errno. */
int replay_file(struct options *options);
