/* SPDX-License-Identifier: MIT */
/* Adds the figures of processes to their groups. */
#pragma once

#include "stats/ledger.h"

/*
 * Gives each group the open interval of its processes, and counts those that are alive. Call it
 * once, when the interval is complete. Returns 0 or -ENOMEM.
 */
int groups_take_interval(struct ledger *ledger);

/* The same for only the processes that compaction is about to merge. */
int groups_take_merged(struct ledger *ledger);

/* Replaces each process in the keys of @aggregate by its group. Returns 0 or -ENOMEM. */
int groups_replace_processes(struct aggregate *aggregate);

/* Whether a group's time, asleep for @reason, is time that it lost to a disk or to memory. */
static inline bool sleep_is_lost(enum sleep_reason reason)
{
	return reason == SLEEP_DISK || reason == SLEEP_FAULT || reason == SLEEP_MEMORY;
}
