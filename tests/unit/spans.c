// SPDX-License-Identifier: MIT
/* The spans that functions and chains make, and which of them are logged, on made-up hits. */
#include "tracefs/hits.h"

#include "account/turn_span.h"
#include "trace.h"

#define SLOW_NS 1000
#define SLEEPING 1 /* as a switch's prev_state */

enum {
	OUTER,
	INNER,
};

static int start(void **state)
{
	static struct function function;
	static void *functions[] = { &function, &function };

	config.views = view_bit(VIEW_FUNC) | view_bit(VIEW_SLOW);
	config.needs = NEEDS_SPANS;
	config.settings.slow_ns = SLOW_NS;
	config.plan.functions = (struct vec){ functions, 2 };
	config.plan.steps.count = 3;
	start_tracing(state);
	wakes(AT(0, IDLE, 10), MEMBER, 0);
	switches(AT(0, IDLE, 20), 0, MEMBER);
	return 0;
}

static void hit(u64 cookie, u64 sp, u64 time)
{
	assert_int_equal(hits_take(&tracker, MEMBER, &(struct probe_hit){ cookie, time, sp }), 0);
}

static void sleep_and_wait(u64 from, u64 sleep_ns, u64 wait_ns)
{
	switches(AT(0, MEMBER, from), SLEEPING, IDLE);
	wakes(AT(0, IDLE, from + sleep_ns), MEMBER, 0);
	switches(AT(0, IDLE, from + sleep_ns + wait_ns), 0, MEMBER);
}

/* Checks the logged span that is at @rank by length, and returns it. */
static const struct logged_span *assert_span(size_t rank, u64 total_ns, u64 oncpu_ns, u64 sleep_ns)
{
	const struct kept_span *kept = ledger.slowest.items[rank];

	assert_int_equal(kept->logged.span.total_ns, total_ns);
	assert_int_equal(kept->logged.span.oncpu_ns, oncpu_ns);
	assert_int_equal(kept->logged.spent[SPENT_ASLEEP + SLEEP_UNKNOWN], sleep_ns);
	return &kept->logged;
}

static void a_nested_call_has_only_its_own_budget(void **state)
{
	hit(HIT_ENTER | OUTER, 900, 1000);
	sleep_and_wait(1100, 500, 50);
	hit(HIT_ENTER | INNER, 800, 2000);
	sleep_and_wait(2100, 3000, 70);
	hit(HIT_LEAVE | INNER, 800, 6000);
	hit(HIT_ENTER | INNER, 800, 6001);
	hit(HIT_LEAVE | INNER, 800, 6000 + SLOW_NS); /* a nanosecond too fast */
	hit(HIT_LEAVE | OUTER, 900, 8000);
	assert_int_equal(ledger.slowest.count, 2);
	assert_span(0, 7000, 7000 - 550 - 3070, 3500);
	assert_span(1, 4000, 4000 - 3070, 3000);
}

static void an_abandoned_chain_ends_at_its_last_step(void **state)
{
	const struct logged_span *logged;

	hit(point_step(0), 0, 1000);
	sleep_and_wait(1100, 2000, 100);
	hit(point_step(1), 0, 4000);
	sleep_and_wait(4100, 700, 100);
	hit(point_step(0), 0, 9000);
	assert_int_equal(ledger.slowest.count, 1);
	logged = assert_span(0, 3000, 900, 2000);
	assert_int_equal(logged->span.flags, SPAN_HAS_BUDGET | SPAN_ABANDONED);
	assert_int_equal(logged->steps.count, 2);
}

static void past_the_rate_only_the_longest_are_admitted(void **state)
{
	struct slow_limiter limiter = { 0 };
	struct span usual = { .total_ns = 5000 }, longer = { .total_ns = 5001 };
	struct span next_second = { .began = 1000000000, .total_ns = 1 };

	for (int i = 0; i < SLOW_SPANS_PER_S; i++)
		assert_true(slow_admit(&limiter, &usual));
	assert_int_equal(usual.flags, 0);
	assert_false(slow_admit(&limiter, &usual));
	assert_true(slow_admit(&limiter, &longer));
	assert_int_equal(longer.flags, SPAN_OVER_RATE);
	assert_true(slow_admit(&limiter, &next_second));
	assert_int_equal(next_second.flags, 0);
}

static void a_flood_of_one_family_leaves_room_for_the_others(void **state)
{
	const struct span_owner owner = { .who = { .tgid = MEMBER } };
	struct span span = { endpoint_subject(SIDE_SERVER, 0, 0), .total_ns = 9ULL * SLOW_NS };
	const struct kept_span *kept;

	for (int i = 0; i < 2 * SLOW_SPANS_PER_S; i++)
		assert_int_equal(spans_take(&tracker.reporter, &owner, span, NULL, NULL, NULL), 0);
	span = (struct span){ endpoint_subject(SIDE_CLIENT, 1, 0), .total_ns = SLOW_NS };
	assert_int_equal(spans_take(&tracker.reporter, &owner, span, NULL, NULL, NULL), 0);
	assert_int_equal(ledger.slowest.count, SLOWEST_KEPT + 1);
	kept = ledger.slowest.items[SLOWEST_KEPT];
	assert_int_equal(kept->logged.span.subject, span.subject);
	assert_false(kept->unlogged);
}

static void a_request_keeps_its_heaviest_peers(void **state)
{
	struct span_peer peers[SPAN_PEERS] = { 0 };

	for (u64 endpoint = 0; endpoint < SPAN_PEERS; endpoint++)
		span_peers_add(peers, endpoint, 10 + endpoint);
	span_peers_add(peers, 0, 10);
	span_peers_add(peers, 8, 5);
	span_peers_add(peers, 9, 50);
	assert_memory_equal(peers,
			    ((struct span_peer[]){ { 0, 20 }, { 9, 50 }, { 2, 12 }, { 3, 13 } }),
			    sizeof(peers));
}

#define PROBED(test) cmocka_unit_test_setup_teardown(test, start, stop_tracing)

UNIT_MAIN(PROBED(a_nested_call_has_only_its_own_budget),
	  PROBED(an_abandoned_chain_ends_at_its_last_step),
	  PROBED(a_flood_of_one_family_leaves_room_for_the_others),
	  cmocka_unit_test(a_request_keeps_its_heaviest_peers),
	  cmocka_unit_test(past_the_rate_only_the_longest_are_admitted))
