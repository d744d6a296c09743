/* SPDX-License-Identifier: MIT */
/* Choosing a source. */
#ifndef CLI_BACKENDS_H
#define CLI_BACKENDS_H

#include "model/source.h"

/* Opens the back end called @name; for "auto", the first that works. */
int backend_open(const char *name, const struct source_config *config, struct source **source,
		 struct error *error);

#endif
