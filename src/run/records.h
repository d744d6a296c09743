/* SPDX-License-Identifier: MIT */
/* Making a live run's `start`, `interval` and `end` records. */
#pragma once

#include "run/state.h"

void put_start(const struct run *run, struct sink *sink);

/* Closes an interval or, with SCOPE_TOTAL, the run. */
void put_close(const struct run *run, struct span span, const struct losses *lost,
	       struct sink *sink);
