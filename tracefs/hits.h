/* SPDX-License-Identifier: MIT */
/* What a probe's hit does: it moves a call stack, or it is a point that the views are told of. */
#pragma once

#include "tracefs/tracker.h"

/* Returns 0 or -ENOMEM. */
int hits_take(struct tracker *tracker, u32 tid, struct probe_hit *hit);
