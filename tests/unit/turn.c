// SPDX-License-Identifier: MIT
/* The rules of turns, on made-up traffic. */
#include "account/turn.h"
#include "unit.h"

#define MS 1000000ULL

static void a_turn_has_its_parts(void **state)
{
	struct turns turns = { 0 };
	struct turn_end end;

	assert_int_equal(turn_ask(&turns, 100, 130), QUESTION_NEW);
	assert_int_equal(turn_ask(&turns, 135, 137), QUESTION_CONTINUED);
	assert_true(turn_is_expected(&turns));
	end = turn_answer(&turns, 200);
	assert_true(end.ended);
	assert_int_equal(end.ns, 100);
	assert_int_equal(end.queued_ns, 30);
	assert_int_equal(end.upload_ns, 7);
	assert_false(turn_is_expected(&turns));
	end = turn_answer(&turns, 211);
	assert_false(end.ended);
	assert_int_equal(end.transfer_ns, 11);
}

static void a_greeting_is_neither_a_turn_nor_a_transfer(void **state)
{
	struct turns turns = { 0 };

	for (u64 time = 100; time <= 200; time += 100) {
		struct turn_end end = turn_answer(&turns, time);

		assert_false(end.ended);
		assert_int_equal(end.transfer_ns, 0);
	}
}

static void a_pipelined_question_begins_at_the_previous_answer(void **state)
{
	struct turns turns = { 0 };

	turn_ask(&turns, 100, 110);
	turn_answer(&turns, 200);
	turn_ask(&turns, 105, 210);
	assert_int_equal(turn_answer(&turns, 300).ns, 100);
}

static void only_a_datagram_after_a_pause_is_a_repeat(void **state)
{
	struct turns datagrams = { .flags = TURN_DATAGRAMS }, stream = { 0 };
	struct turn_end end;

	turn_ask(&datagrams, MS, MS);
	assert_int_equal(turn_ask(&datagrams, 2 * MS, 2 * MS), QUESTION_CONTINUED);
	assert_int_equal(turn_ask(&datagrams, 0, 2 * MS + PAUSE_NS), QUESTION_REPEATED);
	end = turn_answer(&datagrams, 3 * MS + PAUSE_NS);
	assert_int_equal(end.ns, 2 * MS + PAUSE_NS);
	assert_int_equal(end.upload_ns, 0);

	turn_ask(&stream, MS, MS);
	assert_int_equal(turn_ask(&stream, 0, MS + PAUSE_NS), QUESTION_CONTINUED);
	assert_false(turn_is_expected(&stream));
}

static void a_goodbye_is_not_unanswered(void **state)
{
	struct turns turns = { 0 };

	assert_false(turn_went_unanswered(&turns, GOODBYE_NS));
	turn_ask(&turns, 100, 100);
	assert_true(turn_went_unanswered(&turns, 0));
	turn_answer(&turns, 200);
	turn_ask(&turns, 300, 300);
	assert_false(turn_went_unanswered(&turns, GOODBYE_NS - 1));
	assert_true(turn_went_unanswered(&turns, GOODBYE_NS));
	turns.flags |= TURN_AWAITED;
	assert_true(turn_went_unanswered(&turns, 0));
}

/* The time of a Unix socket's close is not known. */
static void a_turn_that_a_sweep_finds_old_is_no_goodbye(void **state)
{
	struct turns turns = { .flags = TURN_ANSWERED };

	turn_ask(&turns, 100, 100);
	turn_note_age(&turns, 99 + GOODBYE_NS);
	assert_false(turn_went_unanswered(&turns, 0));
	turn_note_age(&turns, 100 + GOODBYE_NS);
	assert_true(turn_went_unanswered(&turns, 0));
	turn_answer(&turns, 2 * GOODBYE_NS);
	turn_ask(&turns, 3 * GOODBYE_NS, 3 * GOODBYE_NS);
	assert_false(turn_went_unanswered(&turns, 0));
}

static void a_stamp_is_within_a_jiffy_even_across_the_wrap(void **state)
{
	const u64 jiffy = 4 * MS, first = (1ULL << 32) - 50;

	for (int i = 0; i < 10000; i++) {
		u64 stamped = 1000 * MS + random_below(100 * jiffy);
		u64 now = stamped + random_below(i % 2 ? jiffy : 100 * jiffy);
		struct jiffy_clock clock = { now, first - 250 + now / jiffy, jiffy, now % jiffy };
		u64 time = jiffy_time(&clock, (u32)(first - 250 + stamped / jiffy));

		assert_in_range(time, stamped - jiffy / 2, min_u64(now, stamped + jiffy));
	}
}

/* Times come out of order, as they do from two CPUs, and arrivals are anything. */
static void random_traffic_has_a_turn_for_each_change_of_direction(void **state)
{
	for (int socket = 0; socket < 2000; socket++) {
		struct turns turns = { .flags = socket % 2 ? TURN_DATAGRAMS : 0 };
		u64 now = 1000 * MS, accounted = 0, first = 0;
		bool asked = false;

		for (int message = 0; message < 50; message++) {
			struct turn_end end;
			u64 time;

			now += random_below(2 * PAUSE_NS);
			time = now - random_below(MS);
			if (random_below(2)) {
				enum question question =
					turn_ask(&turns, now + MS - random_below(50 * MS), time);

				assert_int_equal(question == QUESTION_NEW, !asked);
				first = first ? first : turns.began;
				asked = true;
				continue;
			}
			end = turn_answer(&turns, time);
			assert_int_equal(end.ended, asked);
			assert_in_range(end.queued_ns, 0, end.ns);
			assert_in_range(end.upload_ns, 0, end.ns - end.queued_ns);
			/* No moment is in two turns, or in a turn and a transfer. */
			accounted += end.ns + end.transfer_ns;
			assert_in_range(accounted, 0, first ? now - first : 0);
			asked = false;
		}
	}
}

UNIT_MAIN(cmocka_unit_test(a_turn_has_its_parts),
	  cmocka_unit_test(a_greeting_is_neither_a_turn_nor_a_transfer),
	  cmocka_unit_test(a_pipelined_question_begins_at_the_previous_answer),
	  cmocka_unit_test(only_a_datagram_after_a_pause_is_a_repeat),
	  cmocka_unit_test(a_goodbye_is_not_unanswered),
	  cmocka_unit_test(a_turn_that_a_sweep_finds_old_is_no_goodbye),
	  cmocka_unit_test(a_stamp_is_within_a_jiffy_even_across_the_wrap),
	  cmocka_unit_test(random_traffic_has_a_turn_for_each_change_of_direction))
