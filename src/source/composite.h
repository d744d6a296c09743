/* SPDX-License-Identifier: MIT */
/* Two sources as one. The second draws the call tree, and the first gives everything else. */
#ifndef SOURCE_COMPOSITE_H
#define SOURCE_COMPOSITE_H

#include "source/source.h"

/* As a source's open(). */
int composite_open(const struct source_ops *first, const struct source_ops *second,
		   const struct source_config *config, struct source **source, struct error *error);

#endif
