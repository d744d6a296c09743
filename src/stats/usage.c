// SPDX-License-Identifier: MIT
#include "stats/usage.h"

/* An owner that has run for this long goes by its own ticks, even if none has struck it. */
#define WELL_SAMPLED_NS 50000000

/* What is known of one process or thread. */
struct reading {
	u64 runtime_ns;		/* in the open interval */
	struct cpu_split ticks; /* likewise */
	struct cpu_split ticks_so_far;
	bool well_sampled;
};

static u64 sum_of(struct cpu_split split)
{
	return split.user_ns + split.system_ns;
}

static void add_to(struct cpu_split *sum, struct cpu_split more)
{
	sum->user_ns += more.user_ns;
	sum->system_ns += more.system_ns;
}

/* Divides @ns as @model is divided. An empty model gives an empty result. */
static struct cpu_split divide_like(u64 ns, struct cpu_split model)
{
	u64 system_ns = mul_div(ns, model.system_ns, sum_of(model));

	return sum_of(model) ? (struct cpu_split){ ns - system_ns, system_ns } : model;
}

static const u64 *sums_under(const struct ledger *ledger, struct aggregate_key key, u64 dimension,
			     bool total)
{
	static const u64 none[BIN_SUMS];
	const struct aggregate_entry *entry;

	key.dimension = dimension;
	entry = aggregate_find(&ledger->aggregates[VIEW_BUDGET], key);
	return entry ? entry_sums(entry, total) : none;
}

static struct cpu_split ticks_of(const struct ledger *ledger, struct aggregate_key key, bool total)
{
	const u64 *sums = sums_under(ledger, key, BUDGET_SPLIT, total);

	return (struct cpu_split){ sums[BUDGET_USER_TICKS_NS], sums[BUDGET_SYSTEM_TICKS_NS] };
}

static struct reading read_owner(const struct ledger *ledger, struct aggregate_key key)
{
	u64 earlier_ns = sums_under(ledger, key, BUDGET_USUAL, true)[BUDGET_RUNTIME_NS];
	u64 stolen_ns = sums_under(ledger, key, BUDGET_RARE, false)[BUDGET_STEAL_NS];
	struct reading reading = {
		.runtime_ns = sums_under(ledger, key, BUDGET_USUAL, false)[BUDGET_RUNTIME_NS],
		.ticks = ticks_of(ledger, key, false),
		.ticks_so_far = ticks_of(ledger, key, true),
	};

	if (ledger->clock_has_steal)
		reading.runtime_ns = sat_sub(reading.runtime_ns, stolen_ns);
	add_to(&reading.ticks_so_far, reading.ticks);
	reading.well_sampled = earlier_ns + reading.runtime_ns >= WELL_SAMPLED_NS;
	return reading;
}

/* By how much the ticks that struck lightly used owners exceed those owners' time. */
static struct cpu_split find_spare_ticks(const struct ledger *ledger)
{
	const struct aggregate_entry *entry;
	struct cpu_split spare = { 0 };

	vec_for_each(entry, &ledger->aggregates[VIEW_BUDGET].changed) {
		struct reading owner;

		if (!entry->width || entry->key.dimension != BUDGET_SPLIT)
			continue;
		owner = read_owner(ledger, entry->key);
		if (!owner.well_sampled)
			add_to(&spare, divide_like(sat_sub(sum_of(owner.ticks), owner.runtime_ns),
						   owner.ticks));
	}
	return spare;
}

static struct cpu_split divide(const struct reading *owner, struct cpu_split spare)
{
	u64 struck_ns = min_u64(owner->runtime_ns, sum_of(owner->ticks));
	struct cpu_split split;

	if (owner->well_sampled || !sum_of(spare))
		return divide_like(owner->runtime_ns,
				   struck_ns ? owner->ticks : owner->ticks_so_far);
	split = divide_like(struck_ns, owner->ticks);
	add_to(&split, divide_like(owner->runtime_ns - struck_ns, spare));
	return split;
}

int usage_divide(struct ledger *ledger)
{
	const struct vec *changed = &ledger->aggregates[VIEW_BUDGET].changed;
	struct cpu_split spare = find_spare_ticks(ledger);

	if (sum_of(spare))
		ledger->spare_ticks = spare;
	/* The list grows meanwhile, but only by entries under BUDGET_SPLIT. */
	for (size_t at = 0, count = changed->count; at < count; at++) {
		const struct aggregate_entry *entry = changed->items[at];
		u64 sums[BIN_SUMS] = { 0 };
		struct cpu_split split;
		struct reading owner;

		if (!entry->width || entry->key.dimension != BUDGET_USUAL ||
		    !entry_sums(entry, false)[BUDGET_RUNTIME_NS])
			continue;
		owner = read_owner(ledger, entry->key);
		split = divide(&owner, ledger->spare_ticks);
		sums[BUDGET_USER_NS] = split.user_ns;
		sums[BUDGET_SYSTEM_NS] = split.system_ns;
		if (ledger_add_sums(ledger, VIEW_BUDGET, entry->key, BUDGET_SPLIT, sums))
			return -ENOMEM;
	}
	return 0;
}
