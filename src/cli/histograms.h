/* SPDX-License-Identifier: MIT */
/* Reading --hist and --lhist. */
#pragma once

#include "cli/options.h"

/* Sets the scales, once all options have been read. Returns 0 or -EINVAL. */
int choose_histograms(struct options *options, struct error *error);
