/* SPDX-License-Identifier: MIT */
/* --replay. */
#pragma once

#include "cli/options.h"

/* Prints its own errors. Returns 0, -EINVAL for a wrong call or file, or another errno. */
int replay_file(struct options *options);
