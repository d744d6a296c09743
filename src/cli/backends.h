/* SPDX-License-Identifier: MIT */
/* Chooses and opens a source. */
#pragma once

#include "source/source.h"

/* Best first, up to NULL. */
extern const struct source_ops *const backends[];

/*
 * Opens the back end called @name; for "auto", the first that works, and says why if not the best.
 */
int backend_open(const char *name, const struct config *config, const struct results *results,
		 struct source **source, struct error *error);
