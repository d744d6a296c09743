// SPDX-License-Identifier: MIT
/* The time for which members lack their probes, on made-up membership periods. */
#include "source/roster.h"

#include "unit.h"

static struct roster roster;
static const struct identity who = { 1, 40, 40 };

static int begin(void **unused)
{
	int result = roster_init(&roster, 4);

	roster.needed_since = 100;
	return result;
}

static int end(void **unused)
{
	roster_release(&roster);
	return 0;
}

static struct period *see(u32 slot, u64 since, u64 until)
{
	return roster_observe(&roster, slot, who, (struct window){ since, until });
}

static void a_gap_lasts_from_joining_until_the_probes_are_there(void **unused)
{
	struct period *early = see(0, 10, WINDOW_OPEN), *late = see(1, 200, WINDOW_OPEN);

	assert_int_equal(roster_gaps_ns(&roster, 150), 50);
	roster_close_gap(&roster, early, 160);
	roster_close_gap(&roster, late, 207);
	assert_ptr_equal(see(1, 200, WINDOW_OPEN), late);
	assert_int_equal(roster_gaps_ns(&roster, 1000), 67);
	roster_open_gap(late, 1000);
	roster_open_gap(late, 1002);
	assert_int_equal(roster_gaps_ns(&roster, 1003), 70);
}

static void file_wide_probes_leave_no_gap(void **unused)
{
	roster.needed_since = WINDOW_OPEN;
	see(0, 10, 500);
	see(1, 20, WINDOW_OPEN);
	assert_int_equal(roster_gaps_ns(&roster, 600), 0);
	roster.needed_since = 600;
	assert_int_equal(roster_gaps_ns(&roster, 604), 4);
}

static void late_and_repeated_news_counts_once(void **unused)
{
	assert_null(see(0, 200, 230));
	roster_prune(&roster);
	assert_null(see(0, 200, WINDOW_OPEN));
	assert_null(see(0, 200, 240));
	assert_null(see(0, 150, WINDOW_OPEN));
	assert_int_equal(roster.current.count, 0);
	assert_int_equal(roster_gaps_ns(&roster, 1000), 30);
}

static void a_new_period_ends_the_one_before_it(void **unused)
{
	see(0, 200, WINDOW_OPEN);
	/* This was read after a rejoining process had changed only the start of its window. */
	assert_null(see(0, 300, 250));
	assert_non_null(see(0, 300, WINDOW_OPEN));
	assert_int_equal(roster.current.count, 1);
	assert_int_equal(roster_gaps_ns(&roster, 301), 101);
}

#define ROSTER_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

UNIT_MAIN(ROSTER_TEST(a_gap_lasts_from_joining_until_the_probes_are_there),
	  ROSTER_TEST(file_wide_probes_leave_no_gap),
	  ROSTER_TEST(late_and_repeated_news_counts_once),
	  ROSTER_TEST(a_new_period_ends_the_one_before_it))
