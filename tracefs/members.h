/* SPDX-License-Identifier: MIT */
/* Processes joining and leaving the target, and checking the tracker against /proc. */
#pragma once

#include "tracefs/tracker.h"

/* Ends a member's membership period, as it leaves the target or ends. */
void group_end_period(struct tracker *tracker, struct thread_group *group, u64 time);

/* The time that members have spent without their probes up to @time, added up. */
u64 members_unprobed_ns(const struct tracker *tracker, u64 time);

/* The rest return 0 or -ENOMEM, unless they take an error. */

int group_join(struct tracker *tracker, struct thread_group *group, u64 time);

/* Applies the membership rule after a change. @selected is as for member_after(). */
int group_change(struct tracker *tracker, struct thread_group *group, enum member_change change,
		 bool selected, u64 time);

/* Adds the members that /proc shows, and notes which of the known tasks it no longer has. */
int members_scan(struct tracker *tracker, u64 time, struct error *error);

/* Starts the run at @time. */
int members_start(struct tracker *tracker, u64 time);

/* Fills the ledger's list of sleepers as of @time, the latest boundary. Returns 0 or -ENOMEM. */
int members_list_sleepers(struct tracker *tracker, u64 time);
