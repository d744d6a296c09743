/* SPDX-License-Identifier: MIT */
/* Choosing a source, and saying which would work. */
#ifndef CLI_BACKENDS_H
#define CLI_BACKENDS_H

#include <stdio.h>

#include "source/source.h"

/* Best first, up to NULL. */
extern const struct source_ops *const backends[];

/*
 * Opens the back end called @name; for "auto", the first that works, and says why if not the best.
 */
int backend_open(const char *name, const struct source_config *config, struct source **source,
		 struct error *error);

/* For --check: tries everything, and prints a line for each. Fails if no back end works. */
int backends_check(FILE *file, struct error *error);

#endif
