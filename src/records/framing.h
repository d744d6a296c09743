/* SPDX-License-Identifier: MIT */
/* The types of the records that frame a run: `start`, `interval` and `end`. */
#pragma once

#include "records/view.h"

extern const struct record_type start_type, interval_type, end_type;

/* Finds a type by name among those three and the types of @views. NULL if there is none. */
const struct record_type *record_type_named(const struct view *const *views, const char *name);
