/* SPDX-License-Identifier: MIT */
/* Reads the command line, and checks that its options fit together. */
#pragma once

#include "cli/options.h"

/* Returns 0, or -EINVAL for a usage error. The caller releases the options either way. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_release(struct options *options);
