/* SPDX-License-Identifier: MIT */
/* --check asks the kernel by trying: each line reports a source that was opened or refused. */
#pragma once

#include <stdio.h>

#include "util/error.h"

/* Prints a line for each back end, hrtimer source and view. Fails if no back end works. */
int backends_check(FILE *file, struct error *error);
