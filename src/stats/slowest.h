/* SPDX-License-Identifier: MIT */
/* The slowest spans of a run. */
#pragma once

#include "account/slow.h"
#include "util/vec.h"

/* It points to no process, so it outlasts compaction. Its times count from the run's start. */
struct kept_span {
	struct logged_span logged;
	u64 proc_id;
	u32 object;    /* of its waker, for ledger_object() */
	bool unlogged; /* it was past the rate, and is logged when its interval ends */
};

/*
 * Keeps a copy of @span in @slowest, which stays sorted, if it is among the SLOWEST_KEPT. Returns
 * -ENOMEM, or how many unlogged spans will now never be logged.
 */
int slowest_offer(struct vec *slowest, const struct kept_span *span);
