/* SPDX-License-Identifier: MIT */
/*
 * The records of a comparison: a `run` for each file, any `warning`s, a `change` for each figure,
 * and last a `comparison` that counts them.
 */
#pragma once

#include "compare/changes.h"
#include "records/view.h"

/* It is in no run, and so not in the registry. It has the records' types, and their tables. */
extern const struct view comparison_view;

/* @files has the name of each run. Warnings also go to standard error. */
void comparison_put(const struct figures *figures, const struct vec *changes,
		    const char *const files[SIDES], struct sink *sink);
