/* SPDX-License-Identifier: MIT */
/* Runs two sources as one: the secondary draws the call tree, and the primary gives the rest. */
#pragma once

#include "source/source.h"

/* Works like a source's open(). */
int composite_open(const struct source_ops *primary, const struct source_ops *secondary,
		   const struct config *config, const struct results *results,
		   struct source **source, struct error *error);
