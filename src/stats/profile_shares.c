// SPDX-License-Identifier: MIT
#include "stats/profile_shares.h"

#define POOL 1 /* stands for an owner in a key; no pointer has this value */

/* The time of one owner, or of a pool, in one activity. It shrinks as it is handed out. */
struct portion {
	struct aggregate_key owner;
	u32 activity;
	s64 ns;
	u64 sums[PROFILE_SUMS];
	u64 earlier_ns; /* in the intervals before */
	u64 earlier_samples;
	u32 stand_in;	      /* one of those samples' stacks, drawn at random */
	struct portion *pool; /* where its time and samples have gone, or NULL */
};

struct portions {
	struct map by_key;
	struct vec owned;
	struct vec pools;
	u64 random;
};

static struct portion *portion_of(struct portions *portions, const struct aggregate_key *key,
				  u32 activity)
{
	struct portion *portion = map_find_or_add(&portions->by_key, aggregate_owner(*key),
						  activity, &portions->owned, sizeof(*portion));

	if (portion) {
		portion->owner = *key;
		portion->activity = activity;
	}
	return portion;
}

static int add_time(struct portions *portions, const struct aggregate_key *key, u32 activity,
		    u64 ns)
{
	struct portion *portion = ns ? portion_of(portions, key, activity) : NULL;

	if (portion)
		portion->ns += (s64)ns;
	return portion || !ns ? 0 : -ENOMEM;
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
	const u64 *sums = entry_sums(entry, false);

	switch (view) {
	case VIEW_CPU:
		if (add_time(portions, key, ACTIVITY_RUNNING,
			     cpu_oncpu_ns(entry_cpu(entry, false))))
			return -ENOMEM;
		return add_time(portions, key, ACTIVITY_WAITING, entry_cpu(entry, false)->wait_ns);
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

static void add_earlier(struct portions *portions, const struct aggregate_entry *entry)
{
	struct portion *portion = map_get(&portions->by_key, aggregate_owner(entry->key),
					  profile_activity(entry->key.dimension));
	const u64 *sums = entry_sums(entry, true);

	if (!portion)
		return;
	portion->earlier_ns += sums[PROFILE_NS];
	portion->earlier_samples += sums[PROFILE_SAMPLES];
	portions->random = portions->random * 6364136223846793005ULL + 1442695040888963407ULL;
	if (sums[PROFILE_SAMPLES] &&
	    (portions->random >> 16) % portion->earlier_samples < sums[PROFILE_SAMPLES])
		portion->stand_in = profile_stack(entry->key.dimension);
}

/*
 * Most processes of a build are too short for a sample of their own. Together they have enough, so
 * those that got one stand for the rest.
 */
static int pool_small(struct portions *portions, u64 period_ns, bool pools_all)
{
	struct portion *portion;

	vec_for_each(portion, &portions->owned) {
		const struct process *process = portion->owner.process;

		if (portion->ns < 0)
			portion->ns = 0;
		if (portion->earlier_ns + (u64)portion->ns >= LEAST_OWN_PERIODS * period_ns ||
		    (!pools_all && process && process->wait_status == STATUS_RUNNING))
			continue;
		portion->pool = map_find_or_add(&portions->by_key, POOL, portion->activity,
						&portions->pools, sizeof(*portion));
		if (add_samples(portion->pool, portion->sums))
			return -ENOMEM;
		portion->pool->ns += portion->ns;
	}
	return 0;
}

static int gather(struct portions *portions, const struct ledger *ledger)
{
	static const enum view_id views[] = { VIEW_CPU, VIEW_BUDGET, VIEW_SLEEP, VIEW_PROFILE };
	const struct aggregate_entry *entry;

	for (size_t i = 0; i < sizeof(views) / sizeof(*views); i++) {
		vec_for_each(entry, &ledger->aggregates[views[i]].changed) {
			if (add_entry(portions, views[i], entry))
				return -ENOMEM;
		}
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_PROFILE].entries)
		add_earlier(portions, entry);
	return 0;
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

static int give(struct aggregate *profile, struct aggregate_key key, u64 ns)
{
	return aggregate_add(profile, key, (u64[PROFILE_SUMS]){ [PROFILE_NS] = ns }, PROFILE_SUMS);
}

/* Time in which no sample fell goes to a stack of its owner's earlier ones, if there is any. */
static int give_unsampled(struct aggregate *profile, const struct portions *portions)
{
	const struct portion *portion;

	vec_for_each(portion, &portions->owned) {
		struct aggregate_key key = portion->owner;

		key.dimension = profile_dimension(portion->activity, portion->stand_in);
		if (portion->ns &&
		    !(portion->pool ? portion->pool : portion)->sums[PROFILE_SAMPLES] &&
		    give(profile, key, (u64)portion->ns))
			return -ENOMEM;
	}
	return 0;
}

int shares_divide(struct ledger *ledger, u64 period_ns, bool pools_all)
{
	struct aggregate *profile = &ledger->aggregates[VIEW_PROFILE];
	struct portions portions = { .random = ++ledger->stacks.draws * 0x9e3779b97f4a7c15ULL };
	size_t sampled = profile->changed.count;
	int result;

	result = gather(&portions, ledger);
	if (!result)
		result = pool_small(&portions, period_ns, pools_all);
	if (!result)
		result = give_unsampled(profile, &portions);
	for (size_t at = 0; !result && at < sampled; at++) {
		const struct aggregate_entry *entry = profile->changed.items[at];
		struct portion *portion = map_get(&portions.by_key, aggregate_owner(entry->key),
						  profile_activity(entry->key.dimension));

		result = give(profile, entry->key,
			      hand_out(portion->pool ? portion->pool : portion,
				       entry_sums(entry, false)));
	}
	map_clear(&portions.by_key, NULL);
	vec_clear(&portions.owned, free);
	vec_clear(&portions.pools, free);
	return result;
}
