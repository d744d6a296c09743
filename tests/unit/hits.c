// SPDX-License-Identifier: MIT
/* The state machines for call stacks and chains, which both back ends share, on made-up hits. */
#include "tracefs/hits.h"

#include "account/chain.h"
#include "trace.h"

#define STEPS 3

enum {
	OUTER,
	INNER,
};

static int start(void **state)
{
	static struct function function;
	static void *functions[] = { &function, &function };

	config.plan.functions = (struct vec){ functions, 2 };
	config.plan.steps.count = STEPS;
	return start_tracing(state);
}

static void hit(u64 cookie, u64 sp, u64 time)
{
	assert_int_equal(hits_take(&tracker, MEMBER, &(struct probe_hit){ cookie, time, sp }), 0);
}

static void assert_calls(u64 subject, u64 timed, u64 untimed, u64 total_ns, u64 self_ns)
{
	const struct distribution *calls = ledger_read(&ledger, subject, false);
	struct latency_part sums = distribution_sums(calls);

	assert_int_equal(sums.count, timed);
	assert_int_equal(distribution_untimed(calls), untimed);
	assert_int_equal(sums.total_ns, total_ns);
	assert_int_equal(sums.self_ns, self_ns);
}

static void a_callees_time_is_not_its_callers_own(void **state)
{
	hit(HIT_ENTER | OUTER, 900, 1000);
	hit(HIT_ENTER | INNER, 800, 1100);
	hit(HIT_LEAVE | INNER, 800, 1400);
	hit(HIT_LEAVE | OUTER, 900, 2000);
	assert_calls(function_subject(OUTER), 1, 0, 1000, 700);
	assert_calls(function_subject(INNER), 1, 0, 300, 300);
	assert_int_equal(tracker.stacks.count, 0);
}

static void calls_that_an_exception_passes_through_are_untimed(void **state)
{
	hit(HIT_ENTER | OUTER, 90000, 1000);
	for (u64 depth = 1; depth <= 100; depth++)
		hit(HIT_ENTER | INNER, 90000 - 16 * depth, 1000 + depth);
	hit(HIT_LEAVE | OUTER, 90000, 2000);
	assert_calls(function_subject(OUTER), 1, 0, 1000, 1000);
	assert_calls(function_subject(INNER), 0, 100, 0, 0);
}

static void a_tail_call_ends_its_caller_too(void **state)
{
	hit(HIT_ENTER | OUTER, 900, 1000);
	hit(HIT_LEAVE | HIT_CONTINUES | OUTER, 900, 1100);
	hit(HIT_ENTER | INNER, 900, 1110);
	hit(HIT_LEAVE | INNER, 900, 1500);
	assert_calls(function_subject(OUTER), 1, 0, 500, 110);
	assert_calls(function_subject(INNER), 1, 0, 390, 390);
}

static void the_stages_of_a_chain_add_up_to_it(void **state)
{
	hit(point_step(1), 0, 500); /* outside a chain */
	hit(point_step(0), 0, 1000);
	hit(point_step(1), 0, 1200);
	hit(point_step(1), 0, 1300); /* passed already */
	hit(point_step(2), 0, 2000);
	assert_calls(stage_subject(STAGE_TOTAL), 1, 0, 1000, 0);
	assert_calls(stage_subject(1), 1, 0, 200, 0);
	assert_calls(stage_subject(2), 1, 0, 800, 0);
}

static void a_return_can_be_a_step(void **state)
{
	hit(point_step(0), 0, 1000);
	hit(HIT_ENTER | INNER | 1ULL << (HIT_STEPS_SHIFT + 1), 900, 1100);
	hit(HIT_LEAVE | INNER, 900, 1700);
	hit(point_step(2), 0, 2000);
	assert_calls(stage_subject(1), 1, 0, 700, 0);
}

/* Steps come in any order, and one probe can stand for several. At the end the thread exits. */
static void every_chain_that_starts_is_completed_or_abandoned(void **state)
{
	u64 ended, stages_ns = 0;

	for (u64 time = 1; time < 20000; time++)
		hit(point_step(random_below(STEPS)) | (random_below(8) ? 0 : point_step(0)), 0,
		    10 * time);
	hit(point_step(0), 0, 200000);
	TRACE(exit_events, "sched_process_exit", AT(0, MEMBER, 200001), 0);
	ended = ledger_calls(&ledger, stage_subject(STAGE_TOTAL), false);
	assert_true(ended > 100);
	for (u32 step = 1; step < STEPS; step++) {
		ended += ledger_calls(&ledger, chain_subject(step), false);
		stages_ns += distribution_sums(ledger_read(&ledger, stage_subject(step), false))
				     .total_ns;
	}
	assert_int_equal(ledger_calls(&ledger, chain_subject(0), false), ended);
	assert_int_equal(
		distribution_sums(ledger_read(&ledger, stage_subject(STAGE_TOTAL), false)).total_ns,
		stages_ns);
}

#define PROBED(test) cmocka_unit_test_setup_teardown(test, start, stop_tracing)

UNIT_MAIN(PROBED(a_callees_time_is_not_its_callers_own),
	  PROBED(calls_that_an_exception_passes_through_are_untimed),
	  PROBED(a_tail_call_ends_its_caller_too), PROBED(the_stages_of_a_chain_add_up_to_it),
	  PROBED(a_return_can_be_a_step), PROBED(every_chain_that_starts_is_completed_or_abandoned))
