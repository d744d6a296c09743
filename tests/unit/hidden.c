// SPDX-License-Identifier: MIT
/* Switches that ftrace has no record of, or gives to the wrong task, on made-up records. */
#include "tracefs/tracker.h"
#include "unit.h"

#define MEMBER 7
#define HIDER 8 /* the task whose switch-out the kernel hides */

static struct ledger ledger;
static struct cpu cpus[2];
static struct tracker tracker;
static struct task *member;

/*
 * The member waits on CPU 0 from time 1,000. The last record from that CPU is the hider's, at
 * 2,000.
 */
static int set_up(void **state)
{
	static const struct config config;
	static const struct results results = { .ledger = &ledger };
	struct group *group;

	ledger = (struct ledger){ 0 };
	cpus[0] = (struct cpu){ .tid = HIDER, .heard_at = 2000 };
	cpus[1] = (struct cpu){ 0 };
	tracker = (struct tracker){ .config = &config,
				    .results = &results,
				    .ledger = &ledger,
				    .cpus = cpus,
				    .cpu_count = 2,
				    .tick_ns = 4000 };
	group = group_add(&tracker, MEMBER, (struct identity){ 0 });
	group->process = process_need(&ledger.processes, group->who);
	group->member = true;
	member = task_add(&tracker, group, MEMBER, comm_of("member"));
	member->state = TASK_WAITING;
	member->since = 1000;
	return 0;
}

static int tear_down(void **state)
{
	tasks_clear(&tracker);
	ledger_clear(&ledger);
	return 0;
}

static void member_is_heard(u64 time)
{
	struct trace_event event = { &(struct trace_record){ .time = time }, .tid = MEMBER };

	assert_int_equal(slices_observe(&tracker, &event), 0);
}

static void runtime_is_reported(u32 cpu, u64 time, u64 runtime)
{
	const struct tep_format_field pid = { .offset = 0, .size = 8 },
				      ns = { .offset = 8, .size = 8 };
	const u64 data[] = { MEMBER, runtime };
	struct trace_record record = {
		.time = time, .cpu = cpu, .data = (const u8 *)data, .size = sizeof(data)
	};
	struct event_format format = { .fields = { &pid, &ns } };

	assert_int_equal(
		runtime_events->handle(&tracker, &(struct trace_event){ &record, &format }), 0);
}

static void assert_totals_at(u64 time, u64 oncpu_ns, u64 wait_ns, u64 unseen_ns)
{
	const struct cpu_counters *total = &member->group->process->total;

	assert_int_equal(slices_end_interval(&tracker, time), 0);
	assert_int_equal(cpu_oncpu_ns(total), oncpu_ns);
	assert_int_equal(total->wait_ns, wait_ns);
	assert_int_equal(ledger.lost.unseen_ns, unseen_ns);
	assert_int_equal(ledger.lost.counts[LOSS_SWITCHES], unseen_ns != 0);
}

static void the_first_runtime_gives_its_time(void **state)
{
	member_is_heard(5000);
	runtime_is_reported(0, 5100, 2600);
	runtime_is_reported(0, 6000, 900);
	assert_totals_at(9000, 6500, 1500, 0);
}

static void another_cpu_can_report_it_first(void **state)
{
	runtime_is_reported(1, 4000, 1500);
	member_is_heard(5000);
	runtime_is_reported(0, 5100, 1100);
	assert_totals_at(9000, 6500, 1500, 0);
}

static void without_a_runtime_the_gap_is_a_loss_of_known_size(void **state)
{
	member_is_heard(5000);
	assert_totals_at(9000, 4000, 1000, 3000);
}

static void what_an_interval_took_for_a_wait_is_a_loss(void **state)
{
	assert_totals_at(3000, 0, 2000, 0);
	member_is_heard(5000);
	runtime_is_reported(0, 5100, 2600);
	assert_totals_at(9000, 6000, 2000, 500);
}

static void a_dead_task_with_its_id_switches_out(u64 time)
{
	const struct tep_format_field next = { .offset = 0, .size = 8 },
				      prev_state = { .offset = 8, .size = 8 };
	const u64 data[] = { 0, 0x10 };
	struct trace_record record = { .time = time,
				       .data = (const u8 *)data,
				       .size = sizeof(data) };
	struct event_format format = { .fields = { &next, &prev_state } };
	struct trace_event event = { &record, &format, .tid = MEMBER };

	member_is_heard(time);
	assert_int_equal(scheduler_events->handle(&tracker, &event), 0);
}

static void the_last_switch_of_an_earlier_owner_of_its_id_does_not_end_it(void **state)
{
	member->born_at = 1000;
	a_dead_task_with_its_id_switches_out(5000);
	assert_ptr_equal(task_find(&tracker, MEMBER), member);
	member->exiting = true;
	a_dead_task_with_its_id_switches_out(6000);
	assert_null(task_find(&tracker, MEMBER));
}

static void a_task_that_loses_its_id_while_it_runs_keeps_its_last_slice(void **state)
{
	runtime_is_reported(1, 4000, 1500);
	member_is_heard(5000);
	member->exiting = true;
	assert_int_equal(slices_end_early(&tracker, member, 6000), 0);
	assert_totals_at(9000, 3500, 1500, 0);
	assert_null(cpus[0].task);
}

#define SCENARIO(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

UNIT_MAIN(SCENARIO(the_first_runtime_gives_its_time), SCENARIO(another_cpu_can_report_it_first),
	  SCENARIO(without_a_runtime_the_gap_is_a_loss_of_known_size),
	  SCENARIO(what_an_interval_took_for_a_wait_is_a_loss),
	  SCENARIO(the_last_switch_of_an_earlier_owner_of_its_id_does_not_end_it),
	  SCENARIO(a_task_that_loses_its_id_while_it_runs_keeps_its_last_slice))
