/* SPDX-License-Identifier: MIT */
/* The records that frame a run: `start`, `interval` and `end`. */
#ifndef RUN_RECORDS_H
#define RUN_RECORDS_H

#include "run/run.h"

/* One of those three, or a type of one of @views; NULL if there is none. */
const struct record_type *record_type_named(const struct view *const *views, const char *name);

void put_start(const struct run *run, struct sink *sink);

/* Closes an interval or, with SCOPE_TOTAL, the run. @lost has LOSSES counts. */
void put_close(struct span span, const u64 *lost, struct sink *sink);

#endif
