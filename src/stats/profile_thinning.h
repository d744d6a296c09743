/* SPDX-License-Identifier: MIT */
/*
 * Makes room in a long run's profile. The heaviest stacks stay whole, the next keep only their last
 * function, and the time of the rest goes to NO_STACK. The intervals that were saved lose nothing.
 */
#pragma once

#include "stats/ledger.h"

bool profile_is_crowded(const struct ledger *ledger);

/*
 * Replaces the ledger's table of stacks, so that no name or number from it is valid any more.
 * @in_use has pointers to the numbers that the caller goes on with, which are brought up to date.
 * Returns 0 or -ENOMEM.
 */
int profile_thin(struct ledger *ledger, const struct vec *in_use);
