/* SPDX-License-Identifier: MIT */
/*
 * The records of a comparison: a `run` for each side, any `warning`s, a `change` for each figure,
 * and last a `comparison` that counts them and has the verdict.
 */
#pragma once

#include "compare/changes.h"
#include "records/view.h"

/* The view that has these records' types, and tables for the figures of @views. */
const struct view *comparison_view(const struct view *const *views);

/* @files has the name of each side. Warnings also go to standard error. Returns 0 or -ENOMEM. */
int comparison_put(const struct figures *figures, const struct vec *changes,
		   const char *const files[SIDES], struct sink *sink);
