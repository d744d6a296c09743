// SPDX-License-Identifier: MIT
#include "diagnosis/stalls.h"

/* Stalls are logged as they end, so a long one can cover several that have been counted. */
static void add_window(struct stalls *stalls, struct stall_window added)
{
	size_t kept = 0;

	for (size_t i = 0; i < stalls->recent_count; i++) {
		struct stall_window old = stalls->recent[i];

		if (old.end_ns <= added.start_ns || added.end_ns <= old.start_ns) {
			stalls->recent[kept++] = old;
			continue;
		}
		added = (struct stall_window){ min_u64(old.start_ns, added.start_ns),
					       max_u64(old.end_ns, added.end_ns) };
		stalls->count--;
		stalls->ns -= old.end_ns - old.start_ns;
	}
	if (kept == RECENT_STALLS)
		memmove(stalls->recent, stalls->recent + 1, --kept * sizeof(added));
	stalls->recent[kept] = added;
	stalls->recent_count = kept + 1;
	stalls->first_start_ns =
		stalls->count ? min_u64(stalls->first_start_ns, added.start_ns) : added.start_ns;
	stalls->count++;
	stalls->ns += added.end_ns - added.start_ns;
}

u64 stalls_period_ns(const struct stalls *stalls)
{
	u64 last_start_ns = 0;

	for (size_t i = 0; i < stalls->recent_count; i++)
		last_start_ns = max_u64(last_start_ns, stalls->recent[i].start_ns);
	return mul_div(last_start_ns - stalls->first_start_ns, 1, stalls->count - 1);
}

int stalls_add(struct stalls *stalls, const struct record *stall)
{
	u64 start_ns = record_number(stall, F_start_ns), ns = record_number(stall, F_total_ns);
	bool is_longest = !stalls->count || ns > record_number(&stalls->longest, F_total_ns);

	add_window(stalls, (struct stall_window){ start_ns, start_ns + ns });
	if (!is_longest)
		return 0;
	aggregator_clear(&stalls->copy);
	if (aggregator_add(&stalls->copy, stall))
		return -ENOMEM;
	aggregator_next(&stalls->copy, stall->type, &(size_t){ 0 }, &stalls->longest);
	return 0;
}
