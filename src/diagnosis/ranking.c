// SPDX-License-Identifier: MIT
#include "diagnosis/ranking.h"

#include "diagnosis/delay.h"

#define CPU_PARTS 4 /* running must keep a quarter of a CPU busy */

/* @busy_ns is the thread time that was not idle, with the waits for a peer that are a finding. */
static bool clears_bar(const struct evidence *evidence, const struct finding *finding, u64 busy_ns)
{
	u64 ns = finding->ns;
	bool is_long = evidence->budget.thread_ns && ns >= LEAST_DELAY_NS;
	bool delays = is_long && is_delay(ns, busy_ns, evidence->timeframe_ns);

	switch (finding->bar) {
	case BAR_ASKED:
		return ns;
	case BAR_JUDGED:
	case BAR_REQUESTS:
		return is_long;
	case BAR_STUCK:
		return is_long && is_delay(ns, 0, evidence->timeframe_ns);
	case BAR_DELAY:
		return delays;
	default:
		return delays && ns >= evidence->timeframe_ns / CPU_PARTS;
	}
}

static bool comes_before(const struct finding *a, const struct finding *b)
{
	return a->lead != b->lead ? a->lead > b->lead : a->ns > b->ns;
}

size_t rank_findings(const struct evidence *evidence, struct finding findings[MAX_FINDINGS])
{
	size_t count = 0, at;
	u64 busy_ns = evidence_busy_ns(evidence);

	for (enum rule rule = 0; rule < RULES; rule++) {
		struct finding finding = apply_rule(rule, evidence);

		if (!clears_bar(evidence, &finding, busy_ns))
			continue;
		if (rule == RULE_peer && !evidence->follows_peers)
			busy_ns += min_u64(finding.ns, evidence->budget.ns[ITEM_PEER]);
		if (count < MAX_FINDINGS)
			count++;
		else if (!comes_before(&finding, &findings[count - 1]) && finding.bar != BAR_ASKED)
			continue;
		for (at = count - 1; at && comes_before(&finding, &findings[at - 1]); at--)
			findings[at] = findings[at - 1];
		findings[at] = finding;
	}
	return count;
}
