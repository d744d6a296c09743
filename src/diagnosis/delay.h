/* SPDX-License-Identifier: MIT */
/* How long a wait must be to count. */
#pragma once

#include "account/types.h"
#include "util/duration.h"

/* A delay must be all of these: 20 ms, a twentieth of the timeframe, a tenth of the busy time. */
#define LEAST_DELAY_NS (20 * NS_PER_MS)
#define TIMEFRAME_PARTS 20
#define BUSY_PARTS 10

static inline bool is_delay(u64 ns, u64 busy_ns, u64 timeframe_ns)
{
	return ns >= LEAST_DELAY_NS && ns >= timeframe_ns / TIMEFRAME_PARTS &&
	       ns >= busy_ns / BUSY_PARTS;
}
