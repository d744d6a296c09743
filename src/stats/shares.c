// SPDX-License-Identifier: MIT
#include "stats/shares.h"

#define POOL 1 /* stands for an owner in a key; no pointer has this value */

/* The time of one owner, or of a pool, in one activity. It shrinks as it is handed out. */
struct portion {
	struct aggregate_key owner;
	u32 activity;
	s64 ns;
	u64 samples;
	struct portion *pool; /* where its time and samples have gone, or NULL */
};

struct portions {
	struct map by_key;
	struct vec owned;
	struct vec pools;
};

static struct portion *portion_of(struct portions *portions, const struct aggregate_key *key,
				  u32 activity)
{
	uintptr_t owner = key->thread ? (uintptr_t)key->thread : (uintptr_t)key->process;
	struct portion *portion =
		map_need(&portions->by_key, owner, activity, &portions->owned, sizeof(*portion));

	if (portion) {
		portion->owner = *key;
		portion->activity = activity;
	}
	return portion;
}

static int add(struct portions *portions, const struct aggregate_key *key, u32 activity, u64 ns,
	       u64 samples)
{
	struct portion *portion = portion_of(portions, key, activity);

	if (!portion)
		return -ENOMEM;
	portion->ns += (s64)ns;
	portion->samples += samples;
	return 0;
}

static int add_entry(struct portions *portions, enum view_id view,
		     const struct aggregate_entry *entry)
{
	const struct aggregate_key *key = &entry->key;
	const u64 *sums = entry_sums(entry, true);

	switch (view) {
	case VIEW_CPU:
		if (add(portions, key, ACTIVITY_RUNNING, cpu_oncpu_ns(entry_cpu(entry, true)), 0))
			return -ENOMEM;
		return add(portions, key, ACTIVITY_WAITING, entry_cpu(entry, true)->wait_ns, 0);
	case VIEW_BUDGET:
		return entry->width && key->dimension == BUDGET_RARE ?
			       add(portions, key, ACTIVITY_WAITING, -sums[BUDGET_OVERLAP_NS], 0) :
			       0;
	case VIEW_SLEEP:
		if (add(portions, key, (u32)key->dimension, sums[SLEEP_BLOCKED_NS], 0))
			return -ENOMEM;
		return add(portions, key, (u32)key->dimension | KIND_IDLE, sums[SLEEP_IDLE_NS], 0);
	default:
		return add(portions, key, profile_activity(key->dimension), 0, *sums);
	}
}

/*
 * Most processes of a build are too short for a sample of their own. Together they have enough, so
 * those that got one stand for the rest.
 */
static int pool_small(struct portions *portions, u64 period_ns)
{
	struct portion *portion;

	vec_for_each(portion, &portions->owned) {
		if (portion->ns < 0)
			portion->ns = 0;
		if ((u64)portion->ns >= LEAST_OWN_PERIODS * period_ns)
			continue;
		portion->pool = map_need(&portions->by_key, POOL, portion->activity,
					 &portions->pools, sizeof(*portion));
		if (!portion->pool)
			return -ENOMEM;
		portion->pool->ns += portion->ns;
		portion->pool->samples += portion->samples;
	}
	return 0;
}

static int gather(struct portions *portions, const struct ledger *ledger, u64 period_ns)
{
	static const enum view_id views[] = { VIEW_CPU, VIEW_BUDGET, VIEW_SLEEP, VIEW_PROFILE };
	const struct aggregate_entry *entry;

	for (size_t i = 0; i < sizeof(views) / sizeof(*views); i++) {
		vec_for_each(entry, &ledger->aggregates[views[i]].entries) {
			if (add_entry(portions, views[i], entry))
				return -ENOMEM;
		}
	}
	return pool_small(portions, period_ns);
}

/* The last samples of a portion get all that is left, so no nanosecond is lost to rounding. */
static u64 hand_out(struct portion *portion, u64 samples)
{
	u64 ns = (u64)((unsigned __int128)portion->ns * samples / portion->samples);

	portion->ns -= (s64)ns;
	portion->samples -= samples;
	return ns;
}

int shares_divide(const struct ledger *ledger, u64 period_ns,
		  void (*take)(void *context, const struct stack_share *share), void *context)
{
	struct portions portions = { 0 };
	int result = gather(&portions, ledger, period_ns);
	const struct aggregate_entry *entry;
	struct portion *portion;

	vec_for_each(portion, &portions.owned) {
		if (!result && portion->ns && !(portion->pool ? portion->pool : portion)->samples)
			take(context, &(struct stack_share){ portion->owner, portion->activity,
							     NO_STACK, 0, (u64)portion->ns });
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_PROFILE].entries) {
		u64 dimension = entry->key.dimension;
		struct stack_share share = { entry->key, profile_activity(dimension),
					     profile_stack(dimension), *entry_sums(entry, true) };

		portion = result ? NULL : portion_of(&portions, &entry->key, share.activity);
		if (portion)
			share.ns = hand_out(portion->pool ? portion->pool : portion, share.samples);
		if (share.ns)
			take(context, &share);
	}
	map_clear(&portions.by_key, NULL);
	vec_clear(&portions.owned, free);
	vec_clear(&portions.pools, free);
	return result;
}
