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
	bool past_first;	/* its first interval has ended */
	struct map accounts;	/* by owner and kind of sleep */
	struct aggregator held; /* the open interval's `wakeup` records */
	struct record latest;	/* of those, for its type, time and timeframe */
};

/* The next three return 0 or -ENOMEM. */

int wakeups_note_sleep(struct wakeup_cutter *cutter, const struct record *sleep);
int wakeups_hold(struct wakeup_cutter *cutter, const struct record *wakeup);

/* Ends an interval of @timeframe_ns, and gives its records to @put. */
int wakeups_release(struct wakeup_cutter *cutter, u64 timeframe_ns,
		    int (*put)(void *context, struct record *wakeup), void *context);

void wakeups_clear(struct wakeup_cutter *cutter);
