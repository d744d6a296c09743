/* SPDX-License-Identifier: MIT */
/* Handles a probe's hit: updates a call stack, and tells the views of a point probe. */
#pragma once

#include "tracefs/tracker.h"

/* Returns 0 or -ENOMEM. */
int hits_take(struct tracker *tracker, u32 tid, struct probe_hit *hit);
