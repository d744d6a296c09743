/* SPDX-License-Identifier: MIT */
/* --compare. */
#pragma once

#include "cli/options.h"

/*
 * Writes the comparison, and prints any error. Returns a negative errno, which is -EINVAL for a
 * fault of the command line or a file, and -ENODATA if --fail-over had nothing to judge; or 1 if a
 * figure is past --fail-over; or else 0.
 */
int compare_files(struct options *options);
