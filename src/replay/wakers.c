// SPDX-License-Identifier: MIT
#include "replay/wakers.h"

/* One owner's sleeps of one kind. The `sleep` records are split at each interval's end. */
struct balance {
	u64 slept_ns;
	u64 woken_ns;
};

struct held_wakeup {
	u64 mean_ns;
	struct balance *balance;
	struct record record;
};

/*
 * Only a sleep that is in the excerpt's first interval can have begun before it. So later owners
 * get no balance, which bounds the memory.
 */
static struct balance *balance_of(struct wakeup_cutter *cutter, const struct record *record)
{
	u64 owner = record_number(record, F_proc_id) << 32 | record_number(record, F_tid);
	u64 kind = map_key_of(map_key_of(0, record_text(record, F_reason)),
			      record_text(record, F_syscall));

	if (cutter->past_first)
		return map_get(&cutter->balances, owner, kind);
	return map_find_or_add(&cutter->balances, owner, kind, NULL, sizeof(struct balance));
}

static int note_sleep(struct wakeup_cutter *cutter, const struct record *sleep)
{
	struct balance *balance = balance_of(cutter, sleep);

	if (balance)
		balance->slept_ns += record_number(sleep, F_sleep_ns);
	return balance || cutter->past_first ? 0 : -ENOMEM;
}

/* Takes up to @ns off a record, and off its balance. */
static void cut(struct held_wakeup *held, u64 ns)
{
	struct record *record = &held->record;
	u64 whole_ns = record_number(record, F_sleep_ns), left_ns = sat_sub(whole_ns, ns);

	held->balance->woken_ns -= whole_ns - left_ns;
	record_set(record, F_sleep_ns, left_ns);
	if (record_has(record, F_idle_ns))
		record_set(record, F_idle_ns,
			   mul_div(record_number(record, F_idle_ns), left_ns, whole_ns));
	if (record_has(record, F_peer_ns))
		record_set(record, F_peer_ns,
			   mul_div(record_number(record, F_peer_ns), left_ns, whole_ns));
}

/* No sleep is longer than the excerpt so far. */
static int list_held(struct wakeup_cutter *cutter, struct vec *list)
{
	struct record record;

	for (size_t cursor = 0;
	     aggregator_next(&cutter->held, cutter->latest.type, &cursor, &record);) {
		struct held_wakeup *held = vec_push_new(list, sizeof(*held));
		u64 ns = record_number(&record, F_sleep_ns),
		    count = record_number(&record, F_count);

		if (!held)
			return -ENOMEM;
		held->balance = balance_of(cutter, &record);
		held->record = record;
		held->record.time = cutter->latest.time;
		held->record.timeframe = cutter->latest.timeframe;
		held->mean_ns = ns / max_u64(count, 1);
		if (!held->balance)
			continue;
		held->balance->woken_ns += ns;
		cut(held, sat_sub(held->mean_ns, cutter->timeframe_ns) * count);
	}
	return 0;
}

/* What exceeds a balance's `sleep` records lay before the excerpt, in the longest sleeps. */
static int release_held(struct wakeup_cutter *cutter, u64 timeframe_ns, struct sink *sink)
{
	struct held_wakeup *held;
	struct vec list = { 0 };
	int result;

	cutter->timeframe_ns += timeframe_ns;
	result = list_held(cutter, &list);
	vec_sort_by(&list, struct held_wakeup, mean_ns, vec_descending);
	for (size_t i = 0; !result && i < list.count; i++) {
		held = list.items[i];
		if (held->balance)
			cut(held, sat_sub(held->balance->woken_ns, held->balance->slept_ns));
		sink_put(sink, &held->record);
	}
	cutter->past_first = true;
	vec_clear(&list, free);
	aggregator_clear(&cutter->held);
	return result;
}

int wakeups_cut(struct wakeup_cutter *cutter, const struct record *record, struct sink *sink)
{
	if (record_is(record, T_start))
		cutter->needed = record_lists(record, F_views, "wakers");
	if (record_is(record, T_sleep) && cutter->needed)
		return note_sleep(cutter, record);
	if (record_is(record, T_interval))
		return release_held(cutter, record_number(record, F_span_ns), sink);
	if (!record_is(record, T_wakeup))
		return 0;
	cutter->latest = (struct record){ record->type, record->time, record->timeframe };
	return aggregator_add(&cutter->held, record) ? -ENOMEM : 1;
}

void wakeups_clear(struct wakeup_cutter *cutter)
{
	map_clear(&cutter->balances, free);
	aggregator_clear(&cutter->held);
}
