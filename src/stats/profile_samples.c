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

int samples_remember(struct ledger *ledger, const struct held_sample *sample, u32 slot, u64 time)
{
	struct recent_samples *recent = ledger->recent_samples;

	if (!recent)
		recent = ledger->recent_samples = calloc(1, sizeof(*recent));
	if (!recent)
		return -ENOMEM;
	recent->of[recent->count++ % RECENT_SAMPLES] =
		(struct recent_sample){ time, slot, sample->stack, sample->activity };
	return 0;
}

/* The table has one copy of each name. The first pass is Boyer and Moore's vote, and the second
 * checks it. */
const char *samples_caller(const struct ledger *ledger, u32 slot, struct window window,
			   bool running)
{
	const struct recent_samples *recent = ledger->recent_samples;
	const char *leader = NULL;
	s64 lead = 0;

	for (int pass = 0; recent && pass < 2; pass++) {
		lead = 0;
		for (size_t i = 0; i < min_u64(recent->count, RECENT_SAMPLES); i++) {
			const struct recent_sample *sample = &recent->of[i];
			const struct stack *stack = stack_table_at(&ledger->stacks, sample->stack);

			if (!stack || sample->slot != slot || sample->time < window.since ||
			    sample->time > window.until ||
			    (sample->activity == ACTIVITY_RUNNING) != running)
				continue;
			if (!pass && !lead)
				leader = stack->caller;
			lead += stack->caller == leader ? 1 : -1;
		}
	}
	return lead > 0 ? leader : NULL;
}
