// SPDX-License-Identifier: MIT
#include "limits/symptoms.h"

static void add_sleep(struct symptoms *symptoms, enum sleep_reason reason, u64 ns)
{
	if (reason == SLEEP_MEMORY || reason == SLEEP_UNKNOWN)
		symptoms->memory_ns += ns;
	if (reason == SLEEP_DISK || reason == SLEEP_FAULT || reason == SLEEP_UNKNOWN)
		symptoms->storage_ns += ns;
}

/* The `wait_ns` of @symptoms still has the throttled time. */
static struct symptoms with_quotas(struct symptoms symptoms, const struct ledger *ledger)
{
	symptoms.wait_ns = sat_sub(symptoms.wait_ns, symptoms.throttled_ns);
	if (!ledger->has_quotas)
		symptoms.throttled_ns = symptoms.wait_ns;
	return symptoms;
}

struct symptoms symptoms_of(const struct ledger *ledger, u64 run_ns)
{
	struct symptoms symptoms = { run_ns };
	const struct aggregate_entry *entry;

	vec_for_each(entry, &ledger->aggregates[VIEW_CPU].entries)
		symptoms.wait_ns += entry_cpu(entry, true)->wait_ns;
	vec_for_each(entry, &ledger->aggregates[VIEW_BUDGET].entries) {
		if (entry->width && entry->key.dimension == BUDGET_RARE)
			symptoms.throttled_ns += entry_sums(entry, true)[BUDGET_THROTTLED_NS];
		if (entry->width && entry->key.dimension == BUDGET_USUAL)
			symptoms.memory_ns += entry_sums(entry, true)[BUDGET_RECLAIM_NS];
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_SLEEP].entries) {
		add_sleep(&symptoms, kind_reason(kind_in(entry->key.dimension)),
			  entry_sums(entry, true)[SLEEP_BLOCKED_NS]);
	}
	return with_quotas(symptoms, ledger);
}

struct symptoms symptoms_of_group(const struct group *group, const struct ledger *ledger,
				  u64 run_ns)
{
	const u64 *sums = group->total.sums;
	struct symptoms symptoms = { run_ns, sums[GROUP_WAIT_NS], sums[GROUP_THROTTLED_NS],
				     sums[GROUP_RECLAIM_NS] };

	for (enum sleep_reason reason = 0; reason < SLEEP_REASONS; reason++)
		add_sleep(&symptoms, reason, sums[GROUP_BLOCKED_NS + reason]);
	return with_quotas(symptoms, ledger);
}
