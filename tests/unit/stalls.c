// SPDX-License-Identifier: MIT
/* What is a stall and what is the target's usual self, on made-up beats and intervals. */
#include "account/stall.h"
#include "stats/upsets.h"
#include "unit.h"
#include "util/duration.h"

/* Returns whether the beat, which comes @gap_ns after the last, ends a stall. */
static bool beat(struct rhythm *rhythm, u64 gap_ns)
{
	bool stalled = gap_ns >= LONG_GAP_NS && rhythm_take_gap(rhythm, gap_ns, false);

	rhythm->last += gap_ns;
	rhythm->beats++;
	return stalled;
}

static struct rhythm steady(u64 gap_ns, u64 for_ns)
{
	struct rhythm rhythm = { 0 };

	while (rhythm.last < for_ns)
		assert_false(beat(&rhythm, gap_ns));
	return rhythm;
}

static bool ends_stall(struct rhythm rhythm, u64 gap_ns)
{
	return beat(&rhythm, gap_ns);
}

static void a_stall_is_long_and_far_longer_than_usual(void **state)
{
	assert_true(ends_stall(steady(NS_PER_MS, NS_PER_S), SHORTEST_STALL_NS));
	assert_false(ends_stall(steady(NS_PER_MS, NS_PER_S), SHORTEST_STALL_NS - 1));
	assert_true(ends_stall(steady(100 * NS_PER_MS, 5 * NS_PER_S), NS_PER_S));
	assert_false(ends_stall(steady(100 * NS_PER_MS, 5 * NS_PER_S), 900 * NS_PER_MS));
}

static void a_start_up_has_no_stall(void **state)
{
	assert_false(ends_stall(steady(NS_PER_MS, 900 * NS_PER_MS), 5 * NS_PER_S));
	assert_false(ends_stall(steady(100 * NS_PER_MS, 1500 * NS_PER_MS), 5 * NS_PER_S));
}

static void a_long_start_up_hides_no_later_stall(void **state)
{
	struct rhythm rhythm = { 0 };

	assert_false(beat(&rhythm, 10 * NS_PER_S));
	for (int i = 0; i < 200; i++)
		assert_false(beat(&rhythm, 10 * NS_PER_MS));
	assert_true(beat(&rhythm, 500 * NS_PER_MS));
}

static void each_stall_of_a_series_is_found(void **state)
{
	struct rhythm rhythm = { 0 };

	for (int minute = 0; minute < 600; minute++) {
		for (int i = 0; i < 5800; i++)
			assert_false(beat(&rhythm, 10 * NS_PER_MS));
		assert_true(beat(&rhythm, 2 * NS_PER_S));
	}
}

/* Most gaps are tiny, so the mean says nothing of the long jobs that are this worker's habit. */
static void long_jobs_between_bursts_are_no_stalls(void **state)
{
	struct rhythm rhythm = { 0 };

	for (int job = 0; job < 1000; job++) {
		assert_false(beat(&rhythm, (400 + random_below(400)) * NS_PER_MS));
		for (int i = 0; i < 100; i++)
			assert_false(beat(&rhythm, NS_PER_MS / 10));
	}
}

#define CALM .ns = NS_PER_S, .oncpu_ns = 100 * NS_PER_MS, .switches = 1000

static const struct vital_signs worker = { CALM, .wait_ns = 10 * NS_PER_MS };
static const struct vital_signs starved = { CALM, .wait_ns = 810 * NS_PER_MS };
static const struct vital_signs service = { CALM, .requests = 1000 };

/* Returns the extra of the upset that @seconds of @odd make, between two stretches of @usual. */
static struct vital_signs upset_by(struct vital_signs usual, struct vital_signs odd, int seconds)
{
	struct vital_signs extra, found = { 0 };
	struct upsets upsets = { 0 };

	for (int second = 0; second < 20 + seconds; second++)
		if (upsets_take(&upsets, second >= 10 && second < 10 + seconds ? &odd : &usual,
				&extra))
			found = extra;
	return found;
}

static void an_upset_has_its_length_and_its_extra_time(void **state)
{
	struct vital_signs extra = upset_by(worker, starved, 3);

	assert_int_equal(extra.ns, 3 * NS_PER_S);
	assert_int_equal(extra.wait_ns, 2400 * NS_PER_MS);
	assert_int_equal(extra.oncpu_ns, 0);
	extra = upset_by(service,
			 (struct vital_signs){ CALM, .requests = 900, .long_requests = 90 }, 1);
	assert_int_equal(extra.ns, NS_PER_S);
}

static void a_change_in_traffic_or_a_lasting_one_is_no_upset(void **state)
{
	struct vital_signs busier = starved, idle = { .ns = NS_PER_S, .switches = 1 };

	busier.oncpu_ns *= 5;
	assert_int_equal(upset_by(worker, busier, 3).ns, 0);
	assert_int_equal(upset_by(worker, idle, 3).ns, 0);
	assert_int_equal(upset_by(idle, starved, 3).ns, 0);
	assert_int_equal(upset_by(worker, starved, 60).ns, 0);
	busier = (struct vital_signs){ CALM, .requests = 5000, .long_requests = 900 };
	assert_int_equal(upset_by(service, busier, 3).ns, 0);
}

UNIT_MAIN(cmocka_unit_test(a_stall_is_long_and_far_longer_than_usual),
	  cmocka_unit_test(a_start_up_has_no_stall),
	  cmocka_unit_test(a_long_start_up_hides_no_later_stall),
	  cmocka_unit_test(each_stall_of_a_series_is_found),
	  cmocka_unit_test(long_jobs_between_bursts_are_no_stalls),
	  cmocka_unit_test(an_upset_has_its_length_and_its_extra_time),
	  cmocka_unit_test(a_change_in_traffic_or_a_lasting_one_is_no_upset))
