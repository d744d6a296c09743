/* SPDX-License-Identifier: MIT */
/* Makes the ledger's list of sleepers, when the records of a timeframe will need it. */
#pragma once

#include "run/state.h"

/* Call this after the snapshot that ends an interval of @timeframe_ns. Returns 0 or a negative
 * errno. */
int sleepers_update(struct run *run, u64 timeframe_ns, bool last, struct error *error);
