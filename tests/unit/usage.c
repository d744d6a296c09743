// SPDX-License-Identifier: MIT
/* Dividing CPU time into user and system time, on made-up timer ticks. */
#include "stats/usage.h"

#include "unit.h"

#define MS 1000000ULL

static struct ledger ledger;

static struct aggregate_key key_of(u32 pid, u64 dimension)
{
	return (struct aggregate_key){
		.process = process_find_or_add(&ledger.processes, (struct identity){ 1, pid, pid }),
		.dimension = dimension,
	};
}

static void add(u32 pid, u64 dimension, u32 index, u64 ms)
{
	u64 sums[BIN_SUMS] = { 0 };

	sums[index] = ms * MS;
	assert_int_equal(ledger_add_sums(&ledger, VIEW_BUDGET, key_of(pid, 0), dimension, sums), 0);
}

static void ran(u32 pid, u64 runtime_ms, u64 user_ticks_ms, u64 system_ticks_ms)
{
	add(pid, BUDGET_USUAL, BUDGET_RUNTIME_NS, runtime_ms);
	add(pid, BUDGET_SPLIT, BUDGET_USER_TICKS_NS, user_ticks_ms);
	add(pid, BUDGET_SPLIT, BUDGET_SYSTEM_TICKS_NS, system_ticks_ms);
}

static void end_interval(void)
{
	assert_int_equal(usage_divide(&ledger), 0);
	assert_int_equal(ledger_rotate(&ledger), 0);
}

/* Checks the totals of the processes from @first to @last, added up. */
static void assert_split(u32 first, u32 last, u64 user_ms, u64 system_ms)
{
	struct cpu_split sum = { 0 };

	for (u32 pid = first; pid <= last; pid++) {
		const struct aggregate_entry *entry =
			aggregate_find(&ledger.aggregates[VIEW_BUDGET], key_of(pid, BUDGET_SPLIT));

		sum.user_ns += entry ? entry_sums(entry, true)[BUDGET_USER_NS] : 0;
		sum.system_ns += entry ? entry_sums(entry, true)[BUDGET_SYSTEM_NS] : 0;
	}
	assert_int_equal(sum.user_ns, user_ms * MS);
	assert_int_equal(sum.system_ns, system_ms * MS);
}

static int clear(void **state)
{
	ledger_clear(&ledger);
	ledger = (struct ledger){ 0 };
	return 0;
}

static void spare_ticks_go_to_light_threads_and_not_to_a_busy_process(void **state)
{
	/* One in four is struck, and one in four of those in user mode. */
	for (u32 pid = 1; pid <= 1600; pid++)
		ran(pid, 1, pid % 16 ? 0 : 4, pid % 4 || !(pid % 16) ? 0 : 4);
	ran(2000, 1000, 900, 0);
	end_interval();
	assert_split(1, 1600, 400, 1200);
	assert_split(2000, 2000, 1000, 0);
}

static void a_process_keeps_what_its_own_ticks_show(void **state)
{
	ran(1, 20, 20, 0);
	ran(2, 20, 0, 20);
	ran(3, 1, 0, 4);
	end_interval();
	assert_split(1, 1, 20, 0);
	assert_split(2, 3, 0, 21);
}

static void an_interval_with_no_tick_goes_by_earlier_ones(void **state)
{
	ran(1, 100, 75, 25);
	ran(2, 1, 0, 4);
	end_interval();
	ran(1, 4, 0, 0);
	ran(3, 2, 0, 0);
	end_interval();
	assert_split(1, 1, 78, 26);
	assert_split(3, 3, 0, 2);
}

static void time_with_no_tick_sample_is_not_user_time(void **state)
{
	ran(1, 3, 0, 0);
	ran(2, 1000, 1000, 0);
	end_interval();
	assert_split(1, 1, 0, 0);
}

static void stolen_time_is_left_out_once(void **state)
{
	for (u32 pid = 1; pid <= 2; pid++) {
		ledger.clock_has_steal = pid == 1;
		ran(pid, 1000, 300, 300);
		add(pid, BUDGET_RARE, BUDGET_STEAL_NS, 400);
		end_interval();
	}
	assert_split(1, 1, 300, 300);
	assert_split(2, 2, 500, 500);
}

UNIT_MAIN(cmocka_unit_test_teardown(spare_ticks_go_to_light_threads_and_not_to_a_busy_process,
				    clear),
	  cmocka_unit_test_teardown(a_process_keeps_what_its_own_ticks_show, clear),
	  cmocka_unit_test_teardown(an_interval_with_no_tick_goes_by_earlier_ones, clear),
	  cmocka_unit_test_teardown(time_with_no_tick_sample_is_not_user_time, clear),
	  cmocka_unit_test_teardown(stolen_time_is_left_out_once, clear))
