/* SPDX-License-Identifier: MIT */
/* Reading --chain, from the command line or a file, and --count. */
#ifndef CLI_CHAIN_H
#define CLI_CHAIN_H

#include "cli/options.h"

/* Fills `steps` and `counted`. Returns 0, -EINVAL or -ENOMEM. */
int read_chain(struct options *options, struct error *error);

#endif
