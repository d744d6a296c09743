/* SPDX-License-Identifier: MIT */
/*
 * Finds the limits that hold the target back. From time to time it looks at some of the members in
 * /proc, because a member can change its cgroup or its affinity, and both can be gone by the end.
 */
#pragma once

#include "limits/affinities.h"
#include "limits/cgroups.h"

#define RECENT_PIDS 16

/* All zeros has not started. Times count from the start of the run. */
struct limit_watch {
	struct cgroup_limits cgroups;
	struct affinities affinities;
	int recent[RECENT_PIDS]; /* members that the ledger may not list yet */
	bool told_of_overflow;
	u64 noted;
	u64 looks;
	u64 due; /* the time of the next look */
};

/* The process @pid has just become a member, or run a new program. */
static inline void limits_note(struct limit_watch *watch, int pid)
{
	watch->recent[watch->noted++ % RECENT_PIDS] = pid;
}

/* The next three return 0 or -ENOMEM. @proc is an open /proc. */
int limits_start(struct limit_watch *watch, int proc, const struct ledger *ledger);

/* Looks at the members if that is due. */
int limits_poll(struct limit_watch *watch, const struct ledger *ledger, u64 now);

/* Fills the ledger's `limits`, once its last interval is closed. */
int limits_finish(struct limit_watch *watch, struct ledger *ledger, u64 run_ns);

/* When the run must wake for a look. Only the first few are worth that, for a short command. */
u64 limits_wake_time(const struct limit_watch *watch);

void limits_clear(struct limit_watch *watch);
