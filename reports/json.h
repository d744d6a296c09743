/* SPDX-License-Identifier: MIT */
/* The JSON encoding of a single value, which CSV uses for all cells but text. */
#pragma once

#include "records/record.h"

/* Returns @value as JSON text, which the caller frees, or NULL if memory ran out. */
char *json_of_value(enum field_kind kind, const struct value *value);
