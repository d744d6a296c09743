/* SPDX-License-Identifier: MIT */
/* The tables of a comparison, and the presenter that sorts its records into them. */
#pragma once

#include "records/view.h"

/* Lays out a table for each comparison that @views declare. Call it before the other two. */
const struct layout *comparison_layouts(const struct view *const *views);

/* NULL if records of @type are not compared. */
const struct comparison *comparison_of(enum type_id type);

/* Whether the value at equal speed is far enough from the measured one to be worth showing. */
static inline bool scaling_shows(double after, double scaled)
{
	return after > scaled * 1.05 || scaled > after * 1.05;
}

int comparison_present(const struct presenter_context *context, const struct record *record);
