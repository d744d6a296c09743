/* SPDX-License-Identifier: MIT */
/*
 * Turns the profile's samples into time. The budget has the exact time of each activity, so samples
 * only say how that time is shared among stacks, and the profile adds up to the budget.
 */
#pragma once

#include "stats/ledger.h"

/* An owner with fewer sampling periods than this in an activity is pooled with the like ones. */
#define LEAST_OWN_PERIODS 10

struct stack_share {
	struct aggregate_key owner;
	u32 activity;
	u32 stack;   /* NO_STACK also for time that no sample fell in */
	u64 samples; /* 0 for such time */
	u64 ns;
};

/* Calls @take for each stack of the whole run, and for unsampled time. Returns 0 or -ENOMEM. */
int shares_divide(const struct ledger *ledger, u64 period_ns,
		  void (*take)(void *context, const struct stack_share *share), void *context);
