// SPDX-License-Identifier: MIT
#include "diagnosis/stalls.h"

int stalls_add(struct stalls *stalls, const struct record *stall)
{
	u64 start_ns = record_number(stall, F_start_ns), ns = record_number(stall, F_total_ns);
	bool is_longest = !stalls->count || ns > record_number(&stalls->longest, F_total_ns);

	if (!stalls->count)
		stalls->first_start_ns = start_ns;
	if (!stalls->count || start_ns >= stalls->last_end_ns) {
		stalls->last_start_ns = start_ns;
		stalls->count++;
	}
	stalls->ns += sat_sub(start_ns + ns, max_u64(start_ns, stalls->last_end_ns));
	stalls->last_end_ns = max_u64(stalls->last_end_ns, start_ns + ns);
	if (!is_longest)
		return 0;
	aggregator_clear(&stalls->copy);
	if (aggregator_add(&stalls->copy, stall))
		return -ENOMEM;
	aggregator_next(&stalls->copy, stall->type, &(size_t){ 0 }, &stalls->longest);
	return 0;
}
