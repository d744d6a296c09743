/* SPDX-License-Identifier: MIT */
/*
 * Cuts an excerpt's `wakeup` records down to the time within it. Such a record has the whole of
 * each sleep that ended in its interval, and a sleep may have begun long before the excerpt.
 */
#pragma once

#include "records/aggregator.h"

/* All zeros is the state at an excerpt's start. */
struct wakeup_cutter {
	u64 timeframe_ns;	/* of the excerpt so far */
	bool needed;		/* the run has such records */
	bool past_first;	/* its first interval has ended */
	struct map balances;	/* by owner and kind of sleep */
	struct aggregator held; /* the open interval's `wakeup` records */
	struct record latest;	/* of those, for its type, time and timeframe */
};

/*
 * Takes each record of the excerpt. It holds back the `wakeup` records, and gives them to @sink
 * when their interval ends. Returns 1 if it has held @record back, and otherwise 0 or -ENOMEM.
 */
int wakeups_cut(struct wakeup_cutter *cutter, const struct record *record, struct sink *sink);

void wakeups_clear(struct wakeup_cutter *cutter);
