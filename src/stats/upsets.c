// SPDX-License-Identifier: MIT
#include "stats/upsets.h"

#include "account/stall.h"
#include "account/turn.h"
#include "util/duration.h"

#define LEAST_CALM_INTERVALS 2
#define MOST_HISTORY_NS (600 * NS_PER_S)
#define SHARP 5 /* times the usual */
#define LEAST_LONG_REQUESTS 10
#define LEAST_SWITCHES_PER_S 10 /* a target with fewer is idle, and has no usual work to miss */

#define SIGN_WORDS (sizeof(struct vital_signs) / sizeof(u64))

union sign_words {
	struct vital_signs signs;
	u64 words[SIGN_WORDS];
};

static void add_requests(struct vital_signs *signs, const struct distribution *lengths)
{
	static struct bucket buckets[MAX_BUCKETS];
	struct latency_summary summary = distribution_summary(lengths, buckets);

	signs->requests += summary.count;
	signs->queued_ns += distribution_sums(lengths).oncpu_ns;
	for (size_t i = 0; i < summary.bucket_count; i++)
		if (buckets[i].low_ns >= SHORTEST_STALL_NS && buckets[i].high_ns < LONG_POLL_NS)
			signs->long_requests += buckets[i].count;
}

struct vital_signs vital_signs_of(const struct ledger *ledger, u64 ns)
{
	const struct aggregate_entry *entry;
	struct vital_signs signs = { ns };

	vec_for_each(entry, &ledger->aggregates[VIEW_CPU].changed) {
		signs.oncpu_ns += cpu_oncpu_ns(entry_cpu(entry, false));
		signs.switches += entry_cpu(entry, false)->switches;
		signs.wait_ns += entry_cpu(entry, false)->wait_ns;
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_BUDGET].changed)
		if (entry->width && entry->key.dimension == BUDGET_RARE)
			signs.throttled_ns += entry_sums(entry, false)[BUDGET_THROTTLED_NS];
	vec_for_each(entry, &ledger->aggregates[VIEW_SLEEP].changed) {
		enum sleep_reason reason = kind_reason(kind_in(entry->key.dimension));

		/* The other sleeps for these two reasons can be waits for work. */
		if ((reason != SLEEP_IO && reason != SLEEP_OTHER) ||
		    entry->key.dimension & SLEEP_UNINTERRUPTIBLE)
			signs.blocked_ns[reason] += entry_sums(entry, false)[SLEEP_BLOCKED_NS];
	}
	vec_for_each(entry, &ledger->aggregates[VIEW_REQUEST].changed)
		if (!entry->width)
			add_requests(&signs, entry_distribution(entry, false));
	vec_for_each(entry, &ledger->aggregates[VIEW_PEER].changed)
		if (!entry->width)
			signs.call_ns +=
				distribution_sums(entry_distribution(entry, false)).total_ns;
	return signs;
}

/* @to + @more * @times / @parts, word by word, where @times may be negative. No result is below 0.
 */
static struct vital_signs add_scaled(struct vital_signs to, struct vital_signs more, s64 times,
				     u64 parts)
{
	union sign_words sum = { to }, added = { more };

	for (size_t i = 0; i < SIGN_WORDS; i++) {
		u64 part = mul_div(added.words[i], (u64)llabs(times), parts);

		sum.words[i] = times < 0 ? sat_sub(sum.words[i], part) : sum.words[i] + part;
	}
	return sum.signs;
}

static u64 held_up_ns(const struct vital_signs *signs)
{
	u64 ns = signs->wait_ns;

	for (enum sleep_reason reason = 0; reason < SLEEP_REASONS; reason++)
		ns += signs->blocked_ns[reason];
	return ns;
}

/* A service is judged by its requests. Where it did far more work, the traffic has changed. */
static bool is_upset(const struct upsets *upsets, const struct vital_signs *now)
{
	struct vital_signs usual = add_scaled((struct vital_signs){ 0 }, upsets->usual,
					      (s64)now->ns, upsets->usual.ns);

	if (upsets->calm_intervals < LEAST_CALM_INTERVALS || upsets->usual.ns < LEAST_HISTORY_NS ||
	    upsets->usual.switches < LEAST_SWITCHES_PER_S * upsets->usual.ns / NS_PER_S)
		return false;
	if (upsets->usual.requests)
		return now->requests <= 2 * usual.requests &&
		       now->long_requests >= max_u64(LEAST_LONG_REQUESTS, now->requests / 20) &&
		       now->long_requests >= SHARP * usual.long_requests;
	return now->oncpu_ns <= 2 * usual.oncpu_ns + now->ns / 100 &&
	       held_up_ns(now) >= SHARP * held_up_ns(&usual) + now->ns / 4;
}

bool upsets_take(struct upsets *upsets, const struct vital_signs *interval,
		 struct vital_signs *extra)
{
	struct vital_signs ended = upsets->open;

	upsets->elapsed_ns += interval->ns;
	if (is_upset(upsets, interval)) {
		upsets->open = add_scaled(upsets->open, *interval, 1, 1);
		/* What outlasts the history is the target's new self. */
		if (upsets->open.ns > upsets->usual.ns)
			*upsets = (struct upsets){ upsets->elapsed_ns };
		return false;
	}
	*extra = add_scaled(ended, upsets->usual, -(s64)ended.ns, upsets->usual.ns);
	extra->ns = ended.ns;
	upsets->open = (struct vital_signs){ 0 };
	upsets->calm_intervals++;
	upsets->usual =
		add_scaled(*interval, upsets->usual, 1, upsets->usual.ns > MOST_HISTORY_NS ? 2 : 1);
	/* The sliver that ends a run does not show that the target has recovered. */
	return ended.ns >= SHORTEST_STALL_NS && interval->ns >= min_u64(ended.ns, NS_PER_S) / 10;
}
