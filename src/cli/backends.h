/* SPDX-License-Identifier: MIT */
/* Chooses and opens a source. */
#pragma once

#include "source/source.h"

/* Best first, and ended by NULL. */
extern const struct source_ops *const backends[];

/*
 * Opens the back end called @name. For "auto" it opens the first that works, and prints why it
 * passed over any better one.
 */
int backend_open(const char *name, const struct config *config, const struct results *results,
		 struct source **source, struct error *error);
