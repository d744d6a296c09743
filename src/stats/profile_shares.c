// SPDX-License-Identifier: MIT
#include "stats/profile_shares.h"

#define POOL 1 /* stands for an owner in a key; no pointer has this value */

/* The time of one owner, or of a pool, in one activity. It shrinks as it is handed out. */
struct portion {
	struct aggregate_key owner;
	u32 activity;
	s64 ns;
	u64 sums[PROFILE_SUMS];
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
	struct portion *portion = map_find_or_add(&portions->by_key, owner, activity,
						  &portions->owned, sizeof(*portion));

	if (portion) {
		portion->owner = *key;
		portion->activity = activity;
	}
	return portion;
}

static int add_time(struct portions *portions, const struct aggregate_key *key, u32 activity,
		    u64 ns)
{
	struct portion *portion = portion_of(portions, key, activity);

	if (portion)
		portion->ns += (s64)ns;
	return portion ? 0 : -ENOMEM;
}

static int add_samples(struct portion *portion, const u64 sums[PROFILE_SUMS])
{
	for (int i = 0; portion && i < PROFILE_SUMS; i++)
		portion->sums[i] += sums[i];
	return portion ? 0 : -ENOMEM;
}

static int add_entry(struct portions *portions, enum view_id view,
		     const struct aggregate_entry *entry)
{
	const struct aggregate_key *key = &entry->key;
	const u64 *sums = entry_sums(entry, true);

	switch (view) {
	case VIEW_CPU:
		if (add_time(portions, key, ACTIVITY_RUNNING, cpu_oncpu_ns(entry_cpu(entry, true))))
			return -ENOMEM;
		return add_time(portions, key, ACTIVITY_WAITING, entry_cpu(entry, true)->wait_ns);
	case VIEW_BUDGET:
		return entry->width && key->dimension == BUDGET_RARE ?
			       add_time(portions, key, ACTIVITY_WAITING, -sums[BUDGET_OVERLAP_NS]) :
			       0;
	case VIEW_SLEEP:
		if (add_time(portions, key, kind_in(key->dimension), sums[SLEEP_BLOCKED_NS]) ||
		    add_time(portions, key, kind_in(key->dimension) | KIND_PEER,
			     sums[SLEEP_PEER_NS]))
			return -ENOMEM;
		return add_time(portions, key, kind_in(key->dimension) | KIND_IDLE,
				sums[SLEEP_IDLE_NS]);
	default:
		return add_samples(portion_of(portions, key, profile_activity(key->dimension)),
				   sums);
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
		portion->pool = map_find_or_add(&portions->by_key, POOL, portion->activity,
						&portions->pools, sizeof(*portion));
		if (add_samples(portion->pool, portion->sums))
			return -ENOMEM;
		portion->pool->ns += portion->ns;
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

/*
 * A held sample's time is known. Only the rest is shared, among the copies, so short sleeps get
 * their due even if some of them were missed. The last stack gets all that is left, so no
 * nanosecond is lost to rounding.
 */
static u64 hand_out(struct portion *portion, const u64 sums[PROFILE_SUMS])
{
	u64 *left = portion->sums, ns = (u64)portion->ns;
	u64 copies = left[PROFILE_SAMPLES] - left[PROFILE_REPEATS];

	if (copies && left[PROFILE_HELD_NS] < ns)
		ns = sums[PROFILE_HELD_NS] + mul_div(ns - left[PROFILE_HELD_NS],
						     sums[PROFILE_SAMPLES] - sums[PROFILE_REPEATS],
						     copies);
	else
		ns = mul_div(ns, sums[PROFILE_SAMPLES], left[PROFILE_SAMPLES]);
	portion->ns -= (s64)ns;
	for (int i = 0; i < PROFILE_SUMS; i++)
		left[i] -= sums[i];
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
		if (!result && portion->ns &&
		    !(portion->pool ? portion->pool : portion)->sums[PROFILE_SAMPLES])
			take(context, &(struct stack_share){ portion->owner, portion->activity,
							     NO_STACK, 0, (u64)portion->ns });
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_PROFILE].entries) {
		u64 dimension = entry->key.dimension;
		struct stack_share share = { entry->key, profile_activity(dimension),
					     profile_stack(dimension), *entry_sums(entry, true) };

		portion = result ? NULL : portion_of(&portions, &entry->key, share.activity);
		if (portion)
			share.ns = hand_out(portion->pool ? portion->pool : portion,
					    entry_sums(entry, true));
		if (share.ns)
			take(context, &share);
	}
	map_clear(&portions.by_key, NULL);
	vec_clear(&portions.owned, free);
	vec_clear(&portions.pools, free);
	return result;
}
