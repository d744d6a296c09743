/* SPDX-License-Identifier: MIT */
/*
 * Turns the profile's samples into time. The budget has the exact time of each activity, so samples
 * only say how that time is shared among stacks, and the profile adds up to the budget.
 */
#pragma once

#include "stats/ledger.h"

/* An owner with fewer sampling periods than this in an activity is pooled with the like ones. */
#define LEAST_OWN_PERIODS 10

/*
 * Sets PROFILE_NS for the open interval. With @pools_all, as suits a long interval, owners that
 * have not exited are pooled too. Returns 0 or -ENOMEM.
 */
int shares_divide(struct ledger *ledger, u64 period_ns, bool pools_all);
