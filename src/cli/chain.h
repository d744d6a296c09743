/* SPDX-License-Identifier: MIT */
/* Reading --chain, from the command line or a file, and --count. */
#pragma once

#include "cli/options.h"

/* Fills `steps` and `counted`. Returns 0, -EINVAL or -ENOMEM. */
int read_steps_and_counts(struct options *options, struct error *error);

/* The index of the scale that "STAGE=" names in an --lhist's @text, 0 without it, or -EINVAL. */
int stage_scale_index(const char *text, size_t step_count, struct error *error);
