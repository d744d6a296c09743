/* SPDX-License-Identifier: MIT */
/*
 * Keeps the ledger small in a long run. Past the limits below, the figures of a process that has
 * exited are added to a rollup for its name, and the process is freed.
 */
#pragma once

#include "stats/ledger.h"

/* How many tasks keep their own figures after exit. The cpu view's titles repeat these numbers. */
#define KEPT_PROCESSES 10000 /* members, and as many non-members */
#define KEPT_THREADS 20000
#define MAX_ROLLUPS 1000 /* any further names share the rollup "(other)" */

/* Whether the ledger has grown enough for compaction to be worth its cost. */
bool compaction_is_due(const struct ledger *ledger);

/* Whether it has grown so much that compaction cannot wait for the interval to end. */
bool compaction_is_urgent(const struct ledger *ledger);

/*
 * Call this only just after a snapshot, when the source has nothing more to add for the processes
 * that have ended. Returns 0 or -ENOMEM.
 */
int ledger_compact(struct ledger *ledger);
