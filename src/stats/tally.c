// SPDX-License-Identifier: MIT
#include "stats/tally.h"

void tally_time(struct tally *tally, struct destination to, struct sample sample)
{
	struct distribution *latencies = ledger_latencies(tally->ledger, to.subject);

	if (!latencies || distribution_add(latencies, sample, tally->scales[to.scale]))
		tally->error = -ENOMEM;
}

void tally_count(struct tally *tally, struct destination to, u64 calls)
{
	struct distribution *latencies = ledger_latencies(tally->ledger, to.subject);

	if (!latencies || distribution_add_untimed(latencies, calls))
		tally->error = -ENOMEM;
}

/* On the host no interval can end in the middle of a rule, so a batch needs nothing. */
void tally_begin(struct tally_batch *batch)
{
}

void tally_end(const struct tally_batch *batch)
{
}
