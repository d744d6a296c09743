// SPDX-License-Identifier: MIT
#include "bpf/host/latency.h"

#include <unistd.h>

#define ATTEMPTS 200
#define PAUSE_US 100

/* A hook that chose the buffer just before the boundary may still be adding its sample. */
static bool read_whole(const struct latency_part *part, struct latency_part *copy)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++, usleep(PAUSE_US)) {
		u64 count = READ_ACQUIRE(part->count);

		*copy = *part;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (READ_ACQUIRE(part->begun) == count)
			return true;
	}
	return false;
}

int latency_collect(struct latency_reader *reader, const struct core *core, int buffer,
		    struct ledger *ledger)
{
	if (core->latency_slots && !reader->seen)
		reader->seen = calloc(core->latency_slots, sizeof(*reader->seen));
	if (core->latency_slots && !reader->seen)
		return -ENOMEM;
	for (u32 slot = 0; slot < core->latency_slots; slot++) {
		const struct latency_part *part = &core->latencies[slot].buffer[buffer];
		struct latency_part *seen = &reader->seen[slot].buffer[buffer], now, gain;
		u64 key = READ_ACQUIRE(core->latency_keys[slot]);
		struct timing *timing;

		/* What cannot be read now stays where it is, for a later interval. */
		if (!key || READ_ACQUIRE(part->begun) == seen->count || !read_whole(part, &now))
			continue;
		gain = latency_take(&now, seen, latency_key_part(key));
		timing = ledger_timing(ledger, latency_key_subject(key));
		if (!timing || distribution_add_part(&timing->recent, latency_key_part(key), &gain))
			return -ENOMEM;
	}
	return 0;
}

void latency_reader_release(struct latency_reader *reader)
{
	free(reader->seen);
}
