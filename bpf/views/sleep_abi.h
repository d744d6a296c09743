/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A thread's state in the sleep view, which the loader shares: see sleeps_judge_futexes(). */
#pragma once

#include "account/types.h"

/* The parts of `last_futex`. */
#define LAST_FUTEX_DIGEST 0x3fff /* of the wait's address and value */
#define LAST_FUTEX_UNREAD 0x4000 /* BPF could not read the waiter's memory */
#define LAST_FUTEX_LOCKS 0x8000

struct sleep_thread {
	u64 cursor; /* its sleep is charged up to here on the member_clock(), or NOT_ASLEEP */
	u32 kind;
	u32 period; /* when the membership period of `kind` began, modulo 2^32 */
	/* Its latest sleep that was classified. */
	u32 last_kind;
	s32 bin;
	u32 last_digest; /* from sleep_digest(), or 0 if the next sleep must be classified anyway */
	u16 last_at;	 /* in units of 2^RECENT_SHIFT ns, and wraps round */
	u16 last_futex;	 /* its latest futex wait */
};
_Static_assert(sizeof(struct sleep_thread) == 32, "a large machine has 131,072 of them");
