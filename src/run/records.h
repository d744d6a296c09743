/* SPDX-License-Identifier: MIT */
/* Makes a live run's `start`, `interval` and `end` records. */
#pragma once

#include "run/state.h"

void put_start(const struct run *run, struct sink *sink);

/* Puts the `interval` record or, with SCOPE_TOTAL, the `end` record. */
void put_close(const struct run *run, struct timeframe timeframe, const struct losses *lost,
	       struct sink *sink);
