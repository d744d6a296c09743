/* SPDX-License-Identifier: MIT */
/* Keeping the ledger small in a long run: what has exited is added up by name, and forgotten. */
#ifndef STATS_COMPACT_H
#define STATS_COMPACT_H

#include "stats/ledger.h"

/* How many keep rows of their own after they have exited. The cpu view's titles repeat these. */
#define KEPT_PROCESSES 10000   /* members, and as many holders */
#define KEPT_THREADS 20000     /* and as many rows of hits */
#define MAX_EXITED_GROUPS 1000 /* past which the rest are added up as "(other)" */

/* Whether it has grown enough to be worth folding, or so much that it cannot wait for a turn. */
bool compaction_is_due(const struct ledger *ledger);
bool compaction_is_urgent(const struct ledger *ledger);

/* Only just after a snapshot, when no source has more to say of what ended. 0 or -ENOMEM. */
int ledger_compact(struct ledger *ledger);

#endif
