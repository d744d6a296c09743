// SPDX-License-Identifier: MIT
#include "limits/symptoms.h"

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
		enum sleep_reason reason = kind_reason(kind_in(entry->key.dimension));
		u64 ns = entry_sums(entry, true)[SLEEP_BLOCKED_NS];

		if (reason == SLEEP_MEMORY || reason == SLEEP_UNKNOWN)
			symptoms.memory_ns += ns;
		if (reason == SLEEP_DISK || reason == SLEEP_FAULT || reason == SLEEP_UNKNOWN)
			symptoms.storage_ns += ns;
	}
	symptoms.wait_ns = sat_sub(symptoms.wait_ns, symptoms.throttled_ns);
	if (!ledger->has_quotas)
		symptoms.throttled_ns = symptoms.wait_ns;
	return symptoms;
}
