// SPDX-License-Identifier: MIT
#include "stats/profile_samples.h"

static s64 add(struct ledger *ledger, const struct held_sample *sample, u64 copies, u64 repeats,
	       u64 tick_ns)
{
	const u64 count = copies + repeats,
		  sums[PROFILE_SUMS] = { count, repeats, repeats * tick_ns };
	struct aggregate *profile = &ledger->aggregates[VIEW_PROFILE];
	struct aggregate_key key = { .dimension =
					     profile_dimension(sample->activity, sample->stack) };

	if (!count)
		return 0;
	if (sample->has_row)
		key.process = process_find_or_add(&ledger->processes, sample->who);
	if (key.process && sample->thread_id)
		key.thread = thread_find_or_add(&ledger->processes, key.process, sample->thread_id);
	if (sample->has_row && (!key.process || (sample->thread_id && !key.thread)))
		return -ENOMEM;
	if (profile->entries.count >= MAX_PROFILE_ROWS && !aggregate_find(profile, key))
		key.dimension = profile_dimension(sample->activity, NO_STACK);
	if (aggregate_add(profile, key, sums, PROFILE_SUMS))
		return -ENOMEM;
	return profile_stack(key.dimension) == NO_STACK ? (s64)count : 0;
}

s64 samples_add(struct ledger *ledger, const struct held_sample *sample)
{
	return add(ledger, sample, 1, 0, 0);
}

s64 samples_hold(struct ledger *ledger, struct held_sample *sample, u64 off_since, u64 taken_at,
		 u64 tick_ns)
{
	sample->counted_to = taken_at;
	return add(ledger, sample, 1, sat_sub(taken_at, off_since) / tick_ns, tick_ns);
}

static s64 count_until(struct ledger *ledger, struct held_sample *sample, u64 until, u64 tick_ns)
{
	u64 ticks = sat_sub(until, sample->counted_to) / tick_ns;

	sample->counted_to += ticks * tick_ns;
	return add(ledger, sample, 0, ticks, tick_ns);
}

s64 samples_extend(struct ledger *ledger, struct held_sample *sample, u64 time, u64 tick_ns)
{
	const struct process *process =
		sample->has_row ? process_find_or_add(&ledger->processes, sample->who) : NULL;

	if (!process)
		return sample->has_row ? -ENOMEM : 0;
	return count_until(ledger, sample, process_wall_ns(process, time), tick_ns);
}

s64 samples_release(struct ledger *ledger, struct held_sample *sample, u64 resumed, u64 waited_ns,
		    u64 tick_ns)
{
	s64 asleep = count_until(ledger, sample, sat_sub(resumed, waited_ns), tick_ns), waiting;

	sample->activity = ACTIVITY_WAITING;
	waiting = count_until(ledger, sample, resumed, tick_ns);
	return asleep < 0 || waiting < 0 ? -ENOMEM : asleep + waiting;
}
