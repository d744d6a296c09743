/* SPDX-License-Identifier: MIT */
/*
 * Dividing the kernel's CPU clock into user and system time. The clock is exact, but only the timer
 * tick sees which of the two a thread is in, and most lightly used threads are never struck by one.
 * A tick that does strike such a thread stands for far more time than the thread ran: it also
 * speaks for those that were missed.
 */
#pragma once

#include "stats/ledger.h"

/*
 * Fills in BUDGET_USER_NS and BUDGET_SYSTEM_NS for the open interval. Call it once, when the source
 * has added all of that interval. Time for which there is no tick sample goes to neither. Returns 0
 * or -ENOMEM.
 */
int usage_divide(struct ledger *ledger);
