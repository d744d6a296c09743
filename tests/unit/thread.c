// SPDX-License-Identifier: MIT
/* The thread state machine, fed as ftrace feeds it and as BPF does. */
#include "account/thread.h"

#include "unit.h"

static struct transition last;

static u64 feed(struct thread_sched *thread, struct sched_event event)
{
	return thread_advance(thread, &event, &last) ? last.wait_ns : 0;
}

static u64 traced(struct thread_sched *thread, enum sched_kind kind, u32 cpu, u64 time)
{
	return feed(thread, (struct sched_event){ kind, cpu, time, .counted_since = 100 });
}

static u64 counted(struct thread_sched *thread, enum sched_kind kind, u64 time, u64 run_delay,
		   u64 open_wait)
{
	return feed(thread, (struct sched_event){ kind, 0, time, 100, true, run_delay, open_wait });
}

static void it_goes_round_the_states(void **state)
{
	static const struct {
		enum sched_kind kind;
		enum thread_state to;
		u64 wait_ns;
	} steps[] = {
		{ ON_WAKEUP, THREAD_RUNNABLE },	      { ON_CHECKPOINT, THREAD_RUNNABLE, 10 },
		{ ON_SWITCH_IN, THREAD_RUNNING, 10 }, { ON_CHECKPOINT, THREAD_RUNNING },
		{ ON_PREEMPTION, THREAD_RUNNABLE },   { ON_MIGRATION, THREAD_RUNNABLE, 10 },
		{ ON_SWITCH_IN, THREAD_RUNNING, 10 }, { ON_SLEEP, THREAD_SLEEPING },
		{ ON_MIGRATION, THREAD_SLEEPING },    { ON_WAKEUP, THREAD_RUNNABLE },
		{ ON_LOSS, THREAD_UNKNOWN },	      { ON_SWITCH_IN, THREAD_RUNNING },
	};
	struct thread_sched thread = { 0 };

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		assert_int_equal(traced(&thread, steps[i].kind, 0, 1000 + 10 * i),
				 steps[i].wait_ns);
		assert_int_equal(last.from, i ? steps[i - 1].to : THREAD_UNKNOWN);
		assert_int_equal(last.to, steps[i].to);
	}
}

static void a_second_wakeup_does_not_restart_a_wait(void **state)
{
	struct thread_sched thread = { 0 };

	traced(&thread, ON_WAKEUP, 0, 1000);
	traced(&thread, ON_WAKEUP, 0, 1500);
	assert_int_equal(traced(&thread, ON_SWITCH_IN, 0, 2000), 1000);
	traced(&thread, ON_WAKEUP, 0, 2500);
	assert_int_equal(thread.state, THREAD_RUNNING);
}

static void a_migration_names_both_cpus(void **state)
{
	struct thread_sched thread = { 0 };

	traced(&thread, ON_WAKEUP, 3, 1000);
	assert_int_equal(traced(&thread, ON_MIGRATION, 5, 1200), 200);
	assert_true(last.wait_cpu == 3 && last.cpu == 5);
}

static void only_the_wait_since_it_joined_counts(void **state)
{
	struct thread_sched on_ftrace = { 0 }, on_bpf = { 0 };

	traced(&on_ftrace, ON_WAKEUP, 0, 40);
	assert_int_equal(traced(&on_ftrace, ON_SWITCH_IN, 0, 130), 30);
	assert_int_equal(counted(&on_bpf, ON_SWITCH_IN, 130, 7777, 90), 30);
}

/* The kernel moves a sleeper whose dequeue it has delayed, and counts its sleep in run_delay. */
static void a_wakeup_takes_a_sleep_out_of_run_delay(void **state)
{
	struct thread_sched thread = { 0 };

	counted(&thread, ON_SWITCH_IN, 1000, 50, 10);
	counted(&thread, ON_SLEEP, 2000, 60, 0);
	counted(&thread, ON_WAKEUP, 9000, 60, 6000);
	assert_int_equal(counted(&thread, ON_SWITCH_IN, 9025, 60, 6025), 25);
}

/*
 * One random life is fed three ways: all events by time, all events with sched_info, and as the
 * default BPF run does, with no wake-ups or migrations. Each must hand out exactly its wait.
 */
static void every_back_end_conserves_the_wait(void **state)
{
	static const enum sched_kind possible[][3] = {
		[THREAD_SLEEPING] = { ON_WAKEUP, ON_MIGRATION, ON_CHECKPOINT },
		[THREAD_RUNNABLE] = { ON_SWITCH_IN, ON_MIGRATION, ON_CHECKPOINT },
		[THREAD_RUNNING] = { ON_SLEEP, ON_PREEMPTION, ON_CHECKPOINT },
	};
	struct thread_sched by_time = { .state = THREAD_SLEEPING }, with_wakeups = by_time,
			    plain = by_time;
	u64 now = 100, run_delay = 0, open = 0, waits[3] = { 0 };

	counted(&plain, ON_CHECKPOINT, now, 0, 0);
	for (int step = 0; step < 100000; step++) {
		enum sched_kind kind = possible[by_time.state][random_below(3)];
		u64 ns = random_below(1000);

		now += ns;
		open += by_time.state == THREAD_RUNNABLE ? ns : 0;
		waits[0] += traced(&by_time, kind, 0, now);
		waits[1] += counted(&with_wakeups, kind, now, run_delay, open);
		if (kind != ON_WAKEUP && kind != ON_MIGRATION)
			waits[2] += counted(&plain, kind, now, run_delay, open);
		if (kind == ON_SWITCH_IN || kind == ON_MIGRATION) {
			run_delay += open;
			open = 0;
		}
		assert_int_equal(with_wakeups.state, by_time.state);
		for (int way = 0; kind == ON_CHECKPOINT && way < 3; way++)
			assert_int_equal(waits[way], run_delay + open);
	}
	assert_true(run_delay > 0);
}

UNIT_MAIN(cmocka_unit_test(it_goes_round_the_states),
	  cmocka_unit_test(a_second_wakeup_does_not_restart_a_wait),
	  cmocka_unit_test(a_migration_names_both_cpus),
	  cmocka_unit_test(only_the_wait_since_it_joined_counts),
	  cmocka_unit_test(a_wakeup_takes_a_sleep_out_of_run_delay),
	  cmocka_unit_test(every_back_end_conserves_the_wait))
