/* SPDX-License-Identifier: MIT */
/* The evidence of a run that has groups: what each lost and used, and what the machine had left. */
#pragma once

#include "records/budget.h"
#include "records/machine.h"
#include "records/aggregator.h"
#include "stats/group.h"

struct group_facts {
	char name[GROUP_NAME_SIZE];
	enum group_kind kind;
	char *cgroup; /* may be NULL */
	struct budget budget;
	u64 oncpu_ns;
	u64 low_priority_ns;
	u64 rss_bytes;
	u64 traffic_bytes;
	u64 requests;
	u64 request_ns;
	struct map behind; /* by a holder's address, the u64 wait that is blamed on it */
};

/* All zeros is empty. */
struct groups {
	struct vec all; /* of struct group_facts; a holder outside the target has only a name */
	struct map by_name;
	struct machine machine;

	struct aggregator machine_sum;
	const struct record_type *machine_type;
};

/* Ignores all but `group`, `machine` and `blame` records. Returns 0 or -ENOMEM. */
int groups_add(struct groups *groups, const struct record *record);

/* Call this after the last record. */
void groups_settle(struct groups *groups, u64 timeframe_ns);

/* NULL if there is no group of that @name, which may be NULL too. */
const struct group_facts *group_facts_named(const struct groups *groups, const char *name);

u64 group_wait_behind(const struct group_facts *waiter, const struct group_facts *holder);

/*
 * The time that a group ran or lost. Its other sleeps are left out: over a whole machine, many of
 * them are waits for work that only look like delays.
 */
static inline u64 group_busy_ns(const struct group_facts *group)
{
	return budget_sum(&group->budget, RUNNING_ITEMS | LOST_ITEMS);
}

void groups_release(struct groups *groups);
