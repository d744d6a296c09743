/* SPDX-License-Identifier: MIT */
/* --check asks the kernel by trying: each line reports a source that was opened or refused. */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include <stdio.h>

#include "util/error.h"

/* Prints a line for each back end, hrtimer source and view. Fails if no back end works. */
int backends_check(FILE *file, struct error *error);

#endif
