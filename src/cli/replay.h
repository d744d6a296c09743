/* SPDX-License-Identifier: MIT */
/* --replay. */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "cli/options.h"

/* Prints its own errors. Returns 0, -EINVAL for a wrong call or file, or another errno. */
int replay_file(struct options *options);

#endif
