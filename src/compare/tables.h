/* SPDX-License-Identifier: MIT */
/* The tables of a comparison, and the presenter that sorts its records into them. */
#pragma once

#include "records/view.h"

/* Lays out a table for each comparison that @views declare. Call it before the other two. */
const struct layout *comparison_layouts(const struct view *const *views);

/* NULL if records of @type are not compared. */
const struct comparison *comparison_of(enum type_id type);

int comparison_present(const struct presenter_context *context, const struct record *record);
