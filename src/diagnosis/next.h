/* SPDX-License-Identifier: MIT */
/*
 * The command that shows more. It repeats the run's options and only ever adds to them, so
 * following it comes to an end.
 */
#pragma once

#include "diagnosis/finding.h"

/* Those of the TRY_ @options that the run of @start lacks, and that its back end can give. */
unsigned int untried_options(unsigned int options, const struct record *start);

/* That run's command line with @options added, for the caller to free. NULL if memory ran out. */
char *next_command(unsigned int options, const struct record *start);
