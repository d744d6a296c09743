// SPDX-License-Identifier: MIT
#include "stats/group_sums.h"

static void add_cpu(struct group *group, struct process *process,
		    const struct aggregate_entry *entry)
{
	const struct cpu_counters *cpu = entry_cpu(entry, false);
	u64 *sums = group->open.sums;

	sums[GROUP_ONCPU_NS] += cpu_oncpu_ns(cpu);
	sums[GROUP_WAIT_NS] += cpu->wait_ns;
	if (process->low_priority || group->low_priority)
		sums[GROUP_LOW_PRIORITY_NS] += cpu_oncpu_ns(cpu) + cpu->wait_ns;
	process->was_busy = true;
}

static void add_budget(struct group *group, struct process *process,
		       const struct aggregate_entry *entry)
{
	const u64 *more = entry_sums(entry, false);
	u64 *sums = group->open.sums;

	if (entry->key.dimension == BUDGET_USUAL) {
		sums[GROUP_THREAD_NS] += more[BUDGET_THREAD_NS];
		sums[GROUP_MINOR_FAULTS] += more[BUDGET_MINOR_FAULTS];
		sums[GROUP_RECLAIM_NS] += more[BUDGET_RECLAIM_NS];
	} else if (entry->key.dimension == BUDGET_RARE) {
		sums[GROUP_MAJOR_FAULTS] += more[BUDGET_MAJOR_FAULTS];
		sums[GROUP_THROTTLED_NS] += more[BUDGET_THROTTLED_NS];
		sums[GROUP_STEAL_NS] += more[BUDGET_STEAL_NS];
		sums[GROUP_WAIT_NS] -= more[BUDGET_OVERLAP_NS];
	} else if (entry->key.dimension == BUDGET_SPLIT) {
		sums[GROUP_USER_NS] += more[BUDGET_USER_NS];
		sums[GROUP_SYSTEM_NS] += more[BUDGET_SYSTEM_NS];
	} else {
		group->open.longest_wait_ns =
			max_u64(group->open.longest_wait_ns, more[BUDGET_LONGEST_WAIT_NS]);
	}
}

static void add_sleep(struct group *group, struct process *process,
		      const struct aggregate_entry *entry)
{
	enum sleep_reason reason = kind_reason(kind_in(entry->key.dimension));
	const u64 *more = entry_sums(entry, false);
	u64 *sums = group->open.sums;

	sums[GROUP_SLEEP_NS] += sleep_sums_ns(more);
	sums[GROUP_IDLE_NS] += more[SLEEP_IDLE_NS];
	sums[GROUP_PEER_NS] += more[SLEEP_PEER_NS];
	sums[GROUP_BLOCKED_NS + reason] += more[SLEEP_BLOCKED_NS];
	if (more[SLEEP_BLOCKED_NS] && (sleep_is_lost(reason) || reason == SLEEP_LOCK))
		process->was_busy = true;
}

static void add_traffic(struct group *group, struct process *process,
			const struct aggregate_entry *entry)
{
	group->open.sums[GROUP_READ_BYTES] += entry_sums(entry, false)[TRAFFIC_READ_BYTES];
	group->open.sums[GROUP_WRITE_BYTES] += entry_sums(entry, false)[TRAFFIC_WRITE_BYTES];
}

static void (*const adders[VIEWS])(struct group *group, struct process *process,
				   const struct aggregate_entry *entry) = {
	[VIEW_CPU] = add_cpu,
	[VIEW_BUDGET] = add_budget,
	[VIEW_SLEEP] = add_sleep,
	[VIEW_GROUP] = add_traffic,
};

/* What a rollup has was taken before its processes were merged. */
static bool is_due(const struct process *process, bool merged)
{
	return merged ? process->retention == RETENTION_MERGED :
			process->retention != RETENTION_ROLLUP;
}

static int take(struct ledger *ledger, bool merged)
{
	struct process nobody = { 0 }; /* owns the time that found no room in the tables */
	const struct aggregate_entry *entry;

	for (enum view_id view = 0; view < VIEWS; view++) {
		if (!adders[view])
			continue;
		vec_for_each(entry, &ledger->aggregates[view].changed) {
			struct process *process = entry->key.process ? entry->key.process : &nobody;
			struct group *group = process->group;

			if (!entry->width || !is_due(process, merged))
				continue;
			group = group ? group :
					group_named(&ledger->groups, GROUP_REST, OTHER_NAME);
			if (!group)
				return -ENOMEM;
			adders[view](group, process, entry);
		}
	}
	return 0;
}

int groups_take_merged(struct ledger *ledger)
{
	return take(ledger, true);
}

static void count_living(struct ledger *ledger)
{
	struct process *process;
	struct group *group;

	vec_for_each(group, &ledger->groups.all)
		group->processes = group->rss_bytes = 0;
	vec_for_each(process, &ledger->processes.members) {
		process->was_busy = false;
		if (!process->group || !process_is_current(process))
			continue;
		process->group->processes++;
		process->group->rss_bytes += process->rss_bytes;
	}
}

static void take_requests(const struct ledger *ledger)
{
	const struct endpoint *endpoint;

	vec_for_each(endpoint, &ledger->endpoints) {
		struct latency_part lengths;

		if (!endpoint->group)
			continue;
		lengths = distribution_sums(ledger_read(
			ledger, endpoint_subject(SIDE_SERVER, endpoint->slot, ENDPOINT_LENGTHS),
			false));
		endpoint->group->open.sums[GROUP_REQUESTS] += lengths.count;
		endpoint->group->open.sums[GROUP_REQUEST_NS] += lengths.total_ns;
	}
}

int groups_take_interval(struct ledger *ledger)
{
	count_living(ledger);
	take_requests(ledger);
	return take(ledger, false);
}

static void to_owner(struct process **process)
{
	if (*process && (*process)->group)
		*process = &(*process)->group->owner;
}

static int replace_in_key(void *unused, struct aggregate_key *key)
{
	to_owner(&key->process);
	to_owner(&key->peer);
	key->thread = NULL;
	return 0;
}

int groups_replace_processes(struct aggregate *aggregate)
{
	return aggregate_rekey(aggregate, replace_in_key, NULL);
}
