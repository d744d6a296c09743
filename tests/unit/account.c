// SPDX-License-Identifier: MIT
#include "account/cpu.h"
#include "account/member.h"
#include "account/spawn.h"
#include "account/yardstick.h"
#include "unit.h"

static const struct window always = { 0, WINDOW_OPEN };

static void step(struct cpu_counters *counters, u64 *slice, enum cpu_edge edge,
		 enum cpu_context context, u64 now)
{
	u64 to = slice_advance(*slice, edge, context, now);

	cpu_charge(counters, *slice, to, always);
	cpu_count_edge(counters, edge, context);
	*slice = to;
}

static void nested_time_goes_to_the_innermost(void **state)
{
	struct cpu_counters counters = { 0 };
	u64 slice = slice_open(100);

	step(&counters, &slice, EDGE_ENTER, CPU_SOFTIRQ, 110);
	step(&counters, &slice, EDGE_ENTER, CPU_IRQ, 130);
	step(&counters, &slice, EDGE_ENTER, CPU_HRTIMER, 134);
	step(&counters, &slice, EDGE_LEAVE, CPU_HRTIMER, 141);
	step(&counters, &slice, EDGE_LEAVE, CPU_IRQ, 142);
	step(&counters, &slice, EDGE_LEAVE, CPU_SOFTIRQ, 150);
	step(&counters, &slice, EDGE_NONE, CPU_RUN, 200);
	assert_int_equal(counters.ns[CPU_RUN], 60);
	assert_int_equal(counters.ns[CPU_SOFTIRQ], 28);
	assert_int_equal(counters.ns[CPU_IRQ], 5);
	assert_int_equal(counters.ns[CPU_HRTIMER], 7);
	assert_int_equal(counters.hrtimer_count, 1);
}

static void a_missed_exit_ends_at_the_next_outer_edge(void **state)
{
	struct cpu_counters counters = { 0 };
	u64 slice = slice_open(0);

	step(&counters, &slice, EDGE_ENTER, CPU_HRTIMER, 10);
	step(&counters, &slice, EDGE_ENTER, CPU_SOFTIRQ, 12);
	step(&counters, &slice, EDGE_LEAVE, CPU_SOFTIRQ, 15);
	step(&counters, &slice, EDGE_LEAVE, CPU_IRQ,
	     20); /* and one with no entry changes nothing */
	step(&counters, &slice, EDGE_NONE, CPU_RUN, 1000);
	assert_int_equal(counters.ns[CPU_HRTIMER], 2);
	assert_int_equal(counters.ns[CPU_SOFTIRQ], 3);
	assert_int_equal(counters.ns[CPU_RUN], 995);
}

/* Whatever the edges, even out of order, each nanosecond lands once, on one side of a cut. */
static void no_time_is_lost_or_doubled(void **state)
{
	for (int round = 0; round < 200; round++) {
		struct cpu_counters whole = { 0 }, parts = { 0 }, before = { 0 };
		u64 slice = slice_open(1000), now = 1000, cut = 1000 + random_below(3000);

		for (int i = 0; i < 200; i++) {
			u64 to;

			now += random_below(50) - 5;
			to = slice_advance(slice, random_below(3), 1 + random_below(3), now);
			cpu_charge(&whole, slice, to, always);
			cpu_charge(&before, slice, to, (struct window){ 0, cut });
			cpu_charge(&parts, slice, to, (struct window){ cut, WINDOW_OPEN });
			slice = to;
		}
		assert_int_equal(cpu_oncpu_ns(&whole), slice_time(slice) - 1000);
		assert_int_equal(cpu_oncpu_ns(&before), cut - 1000);
		cpu_counters_add(&parts, &before);
		assert_memory_equal(&parts, &whole, sizeof(whole));
	}
}

static void membership(void **state)
{
	struct member_rule rule = { TARGET_NAME, .name_count = 2, .long_names = 2,
				    .comms = { { "nginx" }, { "fifteen-letters" } } };

	assert_int_equal(member_names_of(&rule, (union comm){ "nginx" }), 1);
	assert_int_equal(member_names_of(&rule, (union comm){ "nginx2" }), 0);
	assert_true(member_child_named(&rule, rule.comms[1], true));
	assert_false(member_child_named(&rule, rule.comms[1], false));
	assert_false(member_after(&rule, CHANGE_EXEC, true, false));
	assert_false(member_after(&rule, CHANGE_FORK, true, false));
	assert_true(member_after(&rule, CHANGE_RENAME, true, false));
	rule.kind = TARGET_CGROUP;
	assert_int_equal(member_names_of(&rule, (union comm){ "nginx" }), 0);
	assert_true(member_after(&rule, CHANGE_EXEC, true, false));
	assert_false(member_after(&rule, CHANGE_CGROUP, true, false));
	rule.follow = true;
	assert_true(member_after(&rule, CHANGE_CGROUP, true, false));
	assert_false(member_after(&rule, CHANGE_FORK, false, false));
}

static void a_number_means_what_its_abi_says(void **state)
{
	assert_int_equal(spawn_call_of(ABI_I386, 2), CALL_FORK);
	assert_int_equal(spawn_call_of(ABI_X86_64, 2), CALL_NONE);
	assert_int_equal(spawn_call_of(ABI_I386, 57), CALL_NONE);
	assert_int_equal(spawn_call_of(ABI_X86_64, X32_BIT | 545), CALL_EXECVEAT);
	assert_int_equal(spawn_call_of(ABI_ARM64, 220), CALL_CLONE);
	assert_int_equal(spawn_call_of(ABI_ARM, 387), CALL_EXECVEAT);
	assert_int_equal(spawn_call_of(ABI_ARM, 435), CALL_CLONE3);
	assert_int_equal(spawn_call_of(ABI_X86_64, -1), CALL_NONE);
	assert_int_equal(syscall_errno(-11), 11);
	assert_int_equal(syscall_errno(-513), 0);
}

/* The run queue's clock is 1,000 behind, and said 5,000 at the switch-in. */
static void a_switch_in_is_found_on_a_stale_clock(void **state)
{
	struct queue_clock clock = { .now = 9000, .value = 7000, .stale_ns = 4000, .lead = 1000 };

	assert_int_equal(queue_clock_time_of(&clock, 5000), 6000);
	/* If the clocks have drifted since they were compared, the reading bounds the error. */
	clock.lead = 3000;
	assert_int_equal(queue_clock_time_of(&clock, 5000), 7000);
	clock.lead = (u64)-3000;
	assert_int_equal(queue_clock_time_of(&clock, 5000), 3000);
	clock = (struct queue_clock){ .now = 9000, .value = 8000, .lead = 500 };
	assert_int_equal(queue_clock_time_of(&clock, 5000), 6000);
}

static void slices_of_any_length_share_out_the_beats(void **state)
{
	for (u64 length = 1000; length < 10000000; length *= 3) {
		u64 beats = 0, now = 0;

		for (; now < 1000000000; now += length)
			beats += beats_between(now, now + length);
		assert_int_equal(beats, now >> BEAT_SHIFT);
	}
	assert_int_equal(beats_between(0, 1000000000), MOST_BEATS);
	assert_int_equal(beats_between(1000000000, 0), 0);
}

static void only_an_interrupted_loop_is_left_out(void **state)
{
	struct yardstick_sums none = { 0 }, usual = { .ns = 15000, .count = 100 };

	assert_false(loop_was_interrupted(&none, 50000));
	assert_false(loop_was_interrupted(&usual, 300));
	assert_true(loop_was_interrupted(&usual, 5000));
}

UNIT_MAIN(cmocka_unit_test(slices_of_any_length_share_out_the_beats),
	  cmocka_unit_test(only_an_interrupted_loop_is_left_out),
	  cmocka_unit_test(a_switch_in_is_found_on_a_stale_clock),
	  cmocka_unit_test(nested_time_goes_to_the_innermost),
	  cmocka_unit_test(a_missed_exit_ends_at_the_next_outer_edge),
	  cmocka_unit_test(no_time_is_lost_or_doubled), cmocka_unit_test(membership),
	  cmocka_unit_test(a_number_means_what_its_abi_says))
