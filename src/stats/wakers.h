/* SPDX-License-Identifier: MIT */
/* How sources add to the wakers view, whose keys a target can make in any number. */
#pragma once

#include "account/wakers.h"
#include "stats/ledger.h"

/* Past this many names or entries, new ones have OTHER_OBJECTS and no waking thread's id. */
#define MAX_WAKEUP_ENTRIES 65536
#define OTHER_OBJECTS "(other)"

/* NULL for WAKE_UNKNOWN. */
static inline const char *wake_context_name(enum wake_context context)
{
	static const char *const names[WAKE_CONTEXTS] = { [WAKE_TASK] = "task",
							  [WAKE_SOFTIRQ] = "softirq",
							  [WAKE_IRQ] = "irq",
							  [WAKE_TIMER] = "timer" };

	return names[context];
}

/* Gives the object called @name a number, which is never 0. Returns it, or -ENOMEM. */
int ledger_number_object(struct ledger *ledger, const char *name);

/* The name of an object, or NULL if @number is 0. */
const char *ledger_object(const struct ledger *ledger, u32 number);

/*
 * Adds @count sleeps on an object. @key has its dimension from wake_dimension(). The entry's sums
 * are those of enum sleep_sum. Returns 0 or -ENOMEM.
 */
int ledger_add_wakeups(struct ledger *ledger, struct aggregate_key key, u32 object, u64 ns,
		       u64 count);
