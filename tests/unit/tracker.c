// SPDX-License-Identifier: MIT
/* The ftrace tracker on made-up trace records: switches, migrations, overruns and reused PIDs. */
#include "trace.h"

#define HOG 8
#define OTHER_HOG 9

static void assert_totals_at(u64 time, u64 oncpu_ns, u64 wait_ns, u64 unseen_ns)
{
	const struct cpu_counters *total = &process_of(MEMBER)->total;

	end_interval(time);
	assert_int_equal(cpu_oncpu_ns(total), oncpu_ns);
	assert_int_equal(total->wait_ns, wait_ns);
	assert_int_equal(ledger.lost.unseen_ns, unseen_ns);
	assert_int_equal(ledger.lost.counts[LOSS_SWITCHES], unseen_ns != 0);
}

static const struct cpu_counters *on_cpu(u32 cpu)
{
	const struct aggregate_entry *entry = aggregate_find(
		&ledger.aggregates[VIEW_CPU],
		(struct aggregate_key){ .process = process_of(MEMBER), .dimension = cpu });

	return entry ? entry_cpu(entry, true) : NULL;
}

/* The member waits on CPU 0 from 1,000. The last record from that CPU is the hog's, at 2,000. */
static void wait_behind_the_hog(void)
{
	switches(AT(0, IDLE, 500), PREEMPTED, HOG);
	wakes(AT(0, HOG, 1000), MEMBER, 0);
	is_heard(AT(0, HOG, 2000));
}

static void reports_runtime(struct site at, u64 ns)
{
	TRACE(runtime_events, "sched_stat_runtime", at, MEMBER, ns);
}

static void a_slice_is_split_among_run_and_interrupts(void **state)
{
	wait_behind_the_hog();
	switches(AT(0, HOG, 3000), ASLEEP, MEMBER);
	TRACE(scheduler_events, "softirq_entry", AT(0, MEMBER, 3100), 0);
	TRACE(local_timer_events, "local_timer_entry", AT(0, MEMBER, 3150), 0);
	TRACE(local_timer_events, "local_timer_exit", AT(0, MEMBER, 3170), 0);
	TRACE(scheduler_events, "softirq_exit", AT(0, MEMBER, 3200), 0);
	switches(AT(0, MEMBER, 4000), ASLEEP, IDLE);
	assert_totals_at(9000, 1000, 2000, 0);
	assert_memory_equal(on_cpu(0),
			    (&(struct cpu_counters){ { 900, 80, 0, 20 }, 2000, 1, 1, 0 }),
			    sizeof(struct cpu_counters));
}

static void a_migrated_wait_is_charged_where_it_ends_and_blamed_where_it_was(void **state)
{
	wait_behind_the_hog();
	switches(AT(1, IDLE, 2500), PREEMPTED, OTHER_HOG);
	migrates(AT(1, OTHER_HOG, 3000), MEMBER, 1);
	migrates(AT(1, OTHER_HOG, 3300), MEMBER, 2);
	switches(AT(2, IDLE, 3350), PREEMPTED, MEMBER);
	assert_totals_at(4000, 650, 2350, 0);
	assert_true(!on_cpu(0) && !on_cpu(1));
	assert_int_equal(waited_behind(process_of(MEMBER), HOG), 2000);
	assert_int_equal(waited_behind(process_of(MEMBER), OTHER_HOG), 300);
	assert_int_equal(waited_behind(process_of(MEMBER), IDLE), 50);
}

static void a_sleeper_that_is_migrated_is_not_waiting(void **state)
{
	migrates(AT(0, IDLE, 1000), MEMBER, 1);
	wakes(AT(0, IDLE, 5000), MEMBER, 1);
	assert_totals_at(5100, 0, 100, 0);
}

static void the_first_runtime_gives_the_time_of_a_hidden_switch(void **state)
{
	wait_behind_the_hog();
	is_heard(AT(0, MEMBER, 5000));
	reports_runtime(AT(0, MEMBER, 5100), 2600);
	reports_runtime(AT(0, MEMBER, 6000), 900);
	assert_totals_at(9000, 6500, 1500, 0);
	assert_int_equal(waited_behind(process_of(MEMBER), HOG), 1500);
}

static void another_cpu_can_report_that_runtime_first(void **state)
{
	wait_behind_the_hog();
	reports_runtime(AT(1, IDLE, 4000), 1500);
	reports_runtime(AT(0, MEMBER, 5100), 1100);
	assert_totals_at(9000, 6500, 1500, 0);
}

static void without_a_runtime_a_hidden_switch_is_a_loss_of_known_size(void **state)
{
	wait_behind_the_hog();
	is_heard(AT(0, MEMBER, 5000));
	assert_totals_at(9000, 4000, 1000, 3000);
}

static void a_runtime_that_follows_a_pause_may_not_be_the_first(void **state)
{
	wait_behind_the_hog();
	tracker.runtimes_resumed = 4000;
	is_heard(AT(0, MEMBER, 5000));
	reports_runtime(AT(0, MEMBER, 5100), 1200);
	assert_totals_at(9000, 4000, 1000, 3000);
}

static void running_that_an_interval_took_for_a_wait_is_a_loss(void **state)
{
	wait_behind_the_hog();
	assert_totals_at(3000, 0, 2000, 0);
	is_heard(AT(0, MEMBER, 5000));
	reports_runtime(AT(0, MEMBER, 5100), 2600);
	assert_totals_at(9000, 6000, 2000, 500);
}

static void a_hidden_switch_out_loses_the_rest_of_the_slice(void **state)
{
	switches(AT(0, IDLE, 1000), PREEMPTED, MEMBER);
	end_interval(2000);
	is_heard(AT(0, MEMBER, 2000));
	is_heard(AT(0, HOG, 2700));
	assert_totals_at(9000, 1000, 0, 700);
}

/* The member is woken on another CPU before the trace has shown that it left this one. */
static void wait_on_its_own_holding(void)
{
	switches(AT(0, IDLE, 1000), PREEMPTED, MEMBER);
	switches(AT(1, IDLE, 2000), PREEMPTED, MEMBER);
	switches(AT(1, MEMBER, 3000), ASLEEP, IDLE);
	wakes(AT(1, IDLE, 4000), MEMBER, 0);
	end_interval(5000);
	assert_int_equal(process_of(MEMBER)->total.wait_ns, 1000);
}

static void a_process_of_one_thread_is_never_blamed_for_its_own_wait(void **state)
{
	wait_on_its_own_holding();
	assert_int_equal(waited_behind(process_of(MEMBER), MEMBER), 0);
	assert_int_equal(waited_behind(process_of(MEMBER), IDLE) +
				 waited_behind(process_of(MEMBER), UNKNOWN_TGID),
			 1000);
}

static void a_process_of_two_threads_can_be(void **state)
{
	task_add(&tracker, task_find(&tracker, MEMBER)->group, 70, comm_of("second"));
	wait_on_its_own_holding();
	assert_int_equal(waited_behind(process_of(MEMBER), MEMBER), 1000);
}

static void overrun(u32 cpu, u64 until)
{
	assert_int_equal(views_notify(&tracker, on_gap, cpu, true), 0);
	assert_int_equal(slices_gap(&tracker, cpu, until), 0);
}

static void an_overrun_on_any_cpu_drops_the_open_waits(void **state)
{
	wait_behind_the_hog();
	overrun(1, 6000);
	wakes(AT(0, HOG, 5000), MEMBER, 0); /* this wait could end in the gap too */
	assert_totals_at(7000, 0, 0, 0);
	wakes(AT(0, HOG, 8000), MEMBER, 0);
	assert_totals_at(9000, 0, 1000, 0);
}

static void an_overrun_drops_only_its_own_cpus_slice(void **state)
{
	switches(AT(0, IDLE, 1000), PREEMPTED, MEMBER);
	overrun(1, 3000);
	assert_totals_at(2000, 1000, 0, 0);
	overrun(0, 6000);
	is_heard(AT(0, MEMBER, 6000));
	assert_totals_at(9000, 4000, 0, 0);
}

static void forks(struct site at, u32 child)
{
	TRACE(lifecycle_events, "task_newtask", at, child, 0, 0);
}

/* The member forks a child, which runs on CPU 1 from 2,000 and begins to exit at 3,000. */
static struct process *run_a_child(u32 pid)
{
	switches(AT(0, IDLE, 500), PREEMPTED, MEMBER);
	forks(AT(0, MEMBER, 1000), pid);
	switches(AT(1, IDLE, 2000), PREEMPTED, pid);
	TRACE(exit_events, "sys_enter_exit_group", AT(1, pid, 2900), 3);
	TRACE(exit_events, "sched_process_exit", AT(1, pid, 3000), 0);
	return process_of(pid);
}

static void a_reused_pid_is_another_process(void **state)
{
	struct process *first = run_a_child(20);

	switches(AT(1, 20, 3500), DEAD, IDLE);
	forks(AT(0, MEMBER, 4000), 20);
	assert_ptr_not_equal(process_of(20), first);
	assert_int_equal(first->life, LIFE_ENDED);
	assert_int_equal(first->wait_status, 3 << 8);
	assert_int_equal(process_wall_ns(first, 9000), 2500);
	assert_int_equal(cpu_oncpu_ns(&first->total), 1500);
	assert_int_equal(process_of(20)->wait_status, STATUS_RUNNING);
}

static void a_pid_can_be_reused_before_its_last_owners_last_switch(void **state)
{
	struct process *first = run_a_child(20), *second;

	forks(AT(0, MEMBER, 4000), 20);
	second = process_of(20);
	switches(AT(1, 20, 4500), DEAD, IDLE);
	assert_int_equal(first->life, LIFE_ENDED);
	assert_int_equal(cpu_oncpu_ns(&first->total), 2000);
	assert_ptr_equal(process_of(20), second);
	/*
	 * From the fork on, the two cannot be told apart, and the id's time goes to its new owner.
	 */
	assert_int_equal(cpu_oncpu_ns(&second->total), 500);
}

#define TASKS 8
#define MEMBERS 5

/* A scheduler that does anything at random, and keeps the true figures. */
static struct model_task {
	enum thread_state state;
	u32 cpu;
	u64 oncpu_ns;
	u64 behind[MEMBER + TASKS]; /* by the holder's PID */
} tasks[MEMBER + TASKS];
static u32 running[CPUS];

static void pass(u64 ns)
{
	for (struct model_task *task = tasks + MEMBER; task < tasks + MEMBER + TASKS; task++) {
		task->oncpu_ns += task->state == THREAD_RUNNING ? ns : 0;
		task->behind[running[task->cpu]] += task->state == THREAD_RUNNABLE ? ns : 0;
	}
}

static void act_at_random(u64 now)
{
	u32 pid = MEMBER + random_below(TASKS), cpu = random_below(CPUS), next = pid;
	struct model_task *task = &tasks[pid];
	bool preempts = random_below(2);

	if (task->state < THREAD_RUNNABLE || (task->state == THREAD_RUNNABLE && !random_below(3))) {
		(task->state == THREAD_RUNNABLE ? migrates : wakes)(AT(0, running[0], now), pid,
								    cpu);
		task->state = THREAD_RUNNABLE;
		task->cpu = cpu;
		return;
	}
	if (task->state == THREAD_RUNNING)
		next = IDLE;
	cpu = task->cpu;
	switches(AT(cpu, running[cpu], now), preempts ? PREEMPTED : ASLEEP, next);
	tasks[running[cpu]].state = preempts ? THREAD_RUNNABLE : THREAD_SLEEPING;
	tasks[next].state = THREAD_RUNNING;
	running[cpu] = next;
}

static void time_is_conserved_whatever_the_scheduler_does(void **state)
{
	u64 now = 1;

	for (u32 pid = MEMBER + 1; pid < MEMBER + TASKS; pid++)
		add_process(pid, pid < MEMBER + MEMBERS);
	for (int step = 0; step < 20000; step++) {
		u64 ns = 1 + random_below(1000);

		act_at_random(now);
		pass(ns);
		now += ns;
		if (!random_below(100))
			end_interval(now);
	}
	end_interval(now);
	for (u32 pid = MEMBER; pid < MEMBER + MEMBERS; pid++) {
		u64 wait_ns = 0;

		for (u32 holder = 0; holder < MEMBER + TASKS; holder++) {
			assert_int_equal(waited_behind(process_of(pid), holder),
					 tasks[pid].behind[holder]);
			wait_ns += tasks[pid].behind[holder];
		}
		assert_true(wait_ns && tasks[pid].oncpu_ns);
		assert_int_equal(process_of(pid)->total.wait_ns, wait_ns);
		assert_int_equal(cpu_oncpu_ns(&process_of(pid)->total), tasks[pid].oncpu_ns);
	}
	assert_int_equal(ledger.lost.counts[LOSS_SWITCHES], 0);
}

UNIT_MAIN(TRACED(a_slice_is_split_among_run_and_interrupts),
	  TRACED(a_migrated_wait_is_charged_where_it_ends_and_blamed_where_it_was),
	  TRACED(a_sleeper_that_is_migrated_is_not_waiting),
	  TRACED(the_first_runtime_gives_the_time_of_a_hidden_switch),
	  TRACED(another_cpu_can_report_that_runtime_first),
	  TRACED(without_a_runtime_a_hidden_switch_is_a_loss_of_known_size),
	  TRACED(a_runtime_that_follows_a_pause_may_not_be_the_first),
	  TRACED(running_that_an_interval_took_for_a_wait_is_a_loss),
	  TRACED(a_hidden_switch_out_loses_the_rest_of_the_slice),
	  TRACED(a_process_of_one_thread_is_never_blamed_for_its_own_wait),
	  TRACED(a_process_of_two_threads_can_be),
	  TRACED(an_overrun_on_any_cpu_drops_the_open_waits),
	  TRACED(an_overrun_drops_only_its_own_cpus_slice), TRACED(a_reused_pid_is_another_process),
	  TRACED(a_pid_can_be_reused_before_its_last_owners_last_switch),
	  TRACED(time_is_conserved_whatever_the_scheduler_does))
