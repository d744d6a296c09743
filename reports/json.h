/* SPDX-License-Identifier: MIT */
#ifndef REPORTS_JSON_H
#define REPORTS_JSON_H

#include "records/record.h"

/* A value as JSON Lines has it, for the caller to free. NULL if memory ran out. */
char *json_of_value(enum field_kind kind, const struct value *value);

#endif
