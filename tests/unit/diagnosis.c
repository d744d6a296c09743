// SPDX-License-Identifier: MIT
/* The diagnosis, on made-up records of a run of ten seconds. */
#include "diagnosis.h"

// clang-format off
#define MEMORY_LIMIT "limit resource=memory cgroup=/pod setting=memory.max value=1572864 amount=1572864 hits=8 reclaimed=1000 "
#define IO_LIMIT "limit resource=io cgroup=/pod setting=io.max value=wiops=50 amount=50 unit=writes hits=200 held_ns=4s"
#define READ_LIMIT "limit resource=io cgroup=/pod setting=io.max value=riops=50 amount=50 unit=reads hits=200 held_ns=4s"
#define BUILD "start target_kind=command cpus=2; process comm=make wall_ns=10s status=0;"
#define COMPILER(id, start, length) "process proc_id=" id " parent_id=1 status=0 start_ns=" start " wall_ns=" length " oncpu_ns=" length
#define TWO_COMPILERS(start, length) COMPILER("4", start, length) ";" COMPILER("5", start, length)

/*
 * For each cause: records that show it, the sentence, and a near miss that must not show it. A
 * record is a type and its fields, as parse_record() reads them, and a semicolon ends it.
 */
static const struct {
	const char *cause, *records, *text, *near_miss;
} causes[] = {
	{ "queue", "request comm=web address=:80 lengths=100x30ms queued_ns=1s",
	  "web's requests took 30.0ms on average, and 33% of that was spent queued at :80 before it read them.",
	  "request comm=web address=:80 lengths=100x30ms queued_ns=999ms" },
	{ "lock", "goroutines reason=mutex caller=main.f total_ns=2s",
	  "0.2 goroutines waited on average, 100% of them on a mutex. 100% of the waiting was in the function main.f.",
	  "goroutines reason=mutex caller=main.f total_ns=1999ms" },
	{ "gc", "budget oncpu_ns=1s user_ns=1s; gc count=1 pause_ns=500ms oncpu_ns=100ms",
	  "app[1]'s threads ran for 100ms in the garbage collector, which is 10% of the target's CPU time. It paused the program 1 time, for 500ms in all: 5% of the run.",
	  "budget oncpu_ns=1s user_ns=1s; gc count=1 pause_ns=499ms oncpu_ns=100ms" },
	{ "sleep", "request comm=web lengths=100x20ms; request_budget comm=web total_ns=2s sleeps=timer:2s idle_ns=2s",
	  "web's requests took 20.0ms on average, and 100% of that was spent asleep on a timer.",
	  "request comm=web lengths=100x20ms; request_budget comm=web total_ns=2s sleeps=timer:1999ms idle_ns=1999ms" },
	{ "peer", "request comm=web lengths=100x10ms; peer comm=web address=db:1 lengths=100x5ms",
	  "web's requests took 10.0ms on average, and up to 50% of that was spent waiting for db:1.",
	  "request comm=web lengths=100x10ms; peer comm=web address=db:1 lengths=100x4900us" },
	{ "hung", "sleep reason=disk sleep_ns=5s; blocked reason=disk syscall=fsync for_ns=5s",
	  "app[1] has 1 thread that has been blocked on the disk for at least 5.00s, in fsync.",
	  "sleep reason=disk sleep_ns=5s; blocked reason=disk syscall=fsync for_ns=4999ms" },
	{ "stopped", "budget oncpu_ns=9500ms; sleep reason=stopped sleep_ns=500ms",
	  "A signal, a debugger or the freezer kept app[1]'s threads stopped for 500ms: 5% of the time that they were not idle.",
	  "sleep reason=stopped sleep_ns=499ms" },
	{ "throttled", "budget oncpu_ns=9s wait_ns=1s throttled_ns=1s",
	  "A cgroup's CPU quota throttled app[1]'s threads for 1.00s: 10% of the time that they were not idle. Raise the quota, or use less CPU.",
	  "budget oncpu_ns=9s wait_ns=1s throttled_ns=999ms" },
	{ "cpu_contention", "budget wait_ns=2s throttled_ns=0; blame by_pid=9 by_id=9 by_comm=gzip wait_ns=1s",
	  "app[1]'s threads waited 2.00s for a CPU: 100% of the time that they were not idle. gzip held the CPU for 50% of that.",
	  "budget wait_ns=2s throttled_ns=1501ms" },
	{ "steal", "budget oncpu_ns=2s steal_ns=500ms",
	  "The hypervisor took 500ms of CPU time from app[1]'s threads: 25% of the time that they were not idle.",
	  "budget oncpu_ns=2s steal_ns=499ms" },
	{ "interrupts", "budget oncpu_ns=2s; cpu irq_ns=300ms hrtimer_ns=200ms",
	  "Interrupts took 500ms from app[1]'s threads, 300ms of it in device handlers: 25% of the time that they were not idle.",
	  "budget oncpu_ns=2s; cpu irq_ns=300ms hrtimer_ns=199ms" },
	{ "page_faults", "budget oncpu_ns=1s system_ns=1s minor_faults=100000",
	  "app[1]'s threads took 100000 page faults, and ran for 1.00s in the kernel: 100% of the time that they were not idle.",
	  "budget oncpu_ns=1s system_ns=1s minor_faults=99000" },
	{ "page_faults", "budget major_faults=70; sleep reason=fault sleep_ns=500ms",
	  "app[1]'s threads slept 500ms in page faults, and took 70 major faults: 100% of the time that they were not idle.",
	  "budget major_faults=70; sleep reason=fault sleep_ns=499ms" },
	{ "lock", "sleep reason=lock syscall=futex sleep_ns=4s; wakeup reason=lock object=m by_pid=9 by_comm=db sleep_ns=3s",
	  "app[1]'s threads slept 4.00s on locks, nearly all in futex: 100% of the time that they were not idle. 75% of that was on m. db[9] ended 75% of it.",
	  "sleep reason=lock syscall=futex sleep_ns=4s idle_ns=3501ms" },
	{ "disk", "sleep reason=disk syscall=fsync sleep_ns=3s; sleep reason=disk syscall=read sleep_ns=1s",
	  "app[1]'s threads slept 4.00s on the disk, mostly in fsync: 100% of the time that they were not idle.",
	  "budget oncpu_ns=37s; sleep reason=disk syscall=fsync sleep_ns=4s" },
	{ "io", "sleep reason=io syscall=read sleep_ns=4s count=3",
	  "app[1]'s threads slept 4.00s on sockets or pipes, nearly all in read: 100% of the time that they were not idle. If their work arrives that way, they were only waiting for it.",
	  "sleep reason=io syscall=read sleep_ns=4s count=2" },
	{ "spawns", "budget oncpu_ns=1s; spawn_count syscall=clone calls=200",
	  "The target started 200 processes, 20 a second. app[1]'s threads ran for 1.00s, only 5.00ms for each start: 100% of the time that they were not idle.",
	  "budget oncpu_ns=900ms; spawn_count syscall=clone calls=199" },
	{ "cpu_user", "budget oncpu_ns=2500ms user_ns=1s; stack state=running frames=parse samples=20 total_ns=1s",
	  "app[1]'s threads ran for 2.50s in their own code, enough to fill 0.2 CPUs: 100% of the time that they were not idle. 100% of it was in the function parse.",
	  "budget oncpu_ns=2499ms user_ns=1s" },
	{ "cpu_system", "budget oncpu_ns=8s system_ns=8s wait_ns=1999ms",
	  "app[1]'s threads ran for 8.00s in the kernel, enough to fill 0.8 CPUs: 80% of the time that they were not idle.",
	  "budget oncpu_ns=2499ms system_ns=8s" },
	{ "cpu_system", "budget oncpu_ns=3s system_ns=3s; syscall name=close calls=7 oncpu_ns=900ms; syscall name=read oncpu_ns=100ms",
	  "app[1]'s threads ran for 3.00s in the kernel, enough to fill 0.3 CPUs: 100% of the time that they were not idle. 90% of the CPU time in system calls was in 7 calls of close.",
	  "budget oncpu_ns=3s user_ns=3s; syscall name=close calls=7 oncpu_ns=900ms" },
	{ "cpu_user", "budget thread_ns=290s oncpu_ns=9s user_ns=9s busiest_ns=8s; sleep reason=lock sleep_ns=171s",
	  "app[1]'s threads ran for 9.00s in their own code, enough to fill 0.9 CPUs: 5% of the time that they were not idle. One thread of app[1] was on a CPU for 80% of the run.",
	  "budget thread_ns=290s oncpu_ns=9s user_ns=9s busiest_ns=7900ms; sleep reason=lock sleep_ns=171s" },
	{ "throttled", "budget wait_ns=1s throttled_ns=1s; limit resource=cpu cgroup=/pod setting=cpu.max value=50000 amount=500 hits=9",
	  "A cgroup's CPU quota throttled app[1]'s threads for 1.00s: 100% of the time that they were not idle. The cgroup /pod may use 0.5 CPUs (cpu.max is 50000), and hit that 9 times. Raise the quota, or use less CPU.",
	  "budget wait_ns=1s throttled_ns=0; limit resource=cpu hits=9" },
	{ "cpu_contention", "budget wait_ns=9s throttled_ns=0; limit resource=cpus cgroup=/pod value=2-3 amount=2 idle_ns=8s",
	  "app[1]'s threads waited 9.00s for a CPU: 100% of the time that they were not idle. The cpuset of the cgroup /pod allows only CPUs 2-3, while another CPU was idle for 80% of the run. Allow them more CPUs.",
	  "budget wait_ns=499ms; limit resource=cpus value=1" },
	{ "memory_limit", "sleep reason=disk syscall=pread64 sleep_ns=4s; " MEMORY_LIMIT "refaults=21",
	  "A memory limit held app[1]'s threads up for 4.00s, mostly reading files: 100% of the time that they were not idle. The cgroup /pod may use 1.5 MiB (memory.max is 1572864), and hit that 8 times. It had to read 21 evicted pages again. Raise the limit, or use less memory.",
	  "sleep reason=disk syscall=pread64 sleep_ns=4s; " MEMORY_LIMIT "refaults=20" },
	{ "memory", "budget oncpu_ns=1s reclaim_ns=1s; sleep reason=memory wchan=reclaim_throttle sleep_ns=2s",
	  "app[1]'s threads were short of memory for 3.00s, mostly asleep: 100% of the time that they were not idle. 100% of the sleep was a wait for memory to be reclaimed, as in reclaim_throttle.",
	  "budget oncpu_ns=1s reclaim_ns=1s; sleep reason=memory sleep_ns=2s; " MEMORY_LIMIT },
	{ "io_limit", "sleep reason=disk syscall=fsync sleep_ns=4s; " IO_LIMIT,
	  "An I/O limit kept app[1]'s threads asleep for 4.00s: 100% of the time that they were not idle. The cgroup /pod may write 50 times a second (io.max is wiops=50), and its 200 requests take 4.00s at that rate. Raise the limit, or do less I/O.",
	  "sleep reason=disk syscall=read sleep_ns=4s; " IO_LIMIT },
	{ "io_limit", "sleep reason=disk syscall=read sleep_ns=4s; sleep reason=disk syscall=fsync sleep_ns=4s; " READ_LIMIT,
	  "An I/O limit kept app[1]'s threads asleep for 4.00s: 50% of the time that they were not idle. The cgroup /pod may read 50 times a second (io.max is riops=50), and its 200 requests take 4.00s at that rate. Raise the limit, or do less I/O.",
	  "sleep reason=disk syscall=fsync sleep_ns=4s; " READ_LIMIT },
	{ "disk", "sleep reason=disk syscall=fsync wchan=jbd2_log_wait_commit sleep_ns=3s",
	  "app[1]'s threads slept 3.00s on the disk, nearly all in fsync: 100% of the time that they were not idle. 100% of the sleep was a wait for the file system's journal, as in jbd2_log_wait_commit.",
	  "sleep reason=disk syscall=fsync sleep_ns=4s; " IO_LIMIT },
	{ "kernel", "sleep reason=other syscall=ioctl wchan=nvme_wait_ready uninterruptible=1 sleep_ns=2s",
	  "app[1]'s threads slept 2.00s in the kernel, nearly all in ioctl: 100% of the time that they were not idle. 100% of the sleep was in the kernel function nvme_wait_ready.",
	  "sleep reason=other syscall=ioctl wchan=kvm_vcpu_block count=99 sleep_ns=2s" },
	{ "kernel", "sleep reason=other syscall=close wchan=sk_stream_wait_close count=3 sleep_ns=2s",
	  "app[1]'s threads slept 2.00s in the kernel, nearly all in close: 100% of the time that they were not idle. 100% of the sleep was in the kernel function sk_stream_wait_close.",
	  "sleep reason=other syscall=openat wchan=wait_for_partner count=2 sleep_ns=2s" },
	{ "serial", BUILD "process proc_id=2 parent_id=1 comm=sh wall_ns=3s status=0; process proc_id=3 parent_id=2 comm=curl wall_ns=2900ms status=0;" TWO_COMPILERS("3s", "7s"),
	  "For 3.00s, which is 30% of its wall time, the command waited for one step at a time. The longest was sh[2] > curl (3.00s, asleep).",
	  BUILD "process proc_id=2 parent_id=1 comm=sh wall_ns=3s status=0;" TWO_COMPILERS("1s", "9s") },
	/* One thread's short stall lies within another's long one, and so is logged before it. */
	{ "stall", "stall kind=budget start_ns=1100ms total_ns=200ms; stall kind=budget start_ns=7100ms total_ns=200ms; stall kind=budget start_ns=3500ms total_ns=5s oncpu_ns=5s",
	  "app[1] stalled for 5.00s, 3.50s into the run. It was held up far more than usual then, and 100% of the extra time was spent running. There were 2 stalls, 5.20s in all, which began 2.40s apart.",
	  "budget oncpu_ns=100ms" },
	{ "stall", "stall kind=thread thread_comm=loop start_ns=2s total_ns=1s usual_ns=10ms sleeps=lock:900ms oncpu_ns=100ms syscall=futex",
	  "app[1] stalled for 1.00s, 2.00s into the run. Its thread loop, which usually comes back for work every 10.0ms, spent 90% of that asleep on locks, in futex. That happened once in 10.0s.",
	  "budget oncpu_ns=100ms" },
	{ "sleep", "call_budget slow=1 calls=2 total_ns=8ms oncpu_ns=2ms sleep_ns=6ms; call_budget name=get calls=5 total_ns=5ms oncpu_ns=5ms",
	  "The 2 slow calls of get spent 100% of their extra time asleep. They took 4.00ms on average, against 1.00ms for the other 5.",
	  "call_budget slow=1 calls=2 total_ns=8ms oncpu_ns=2ms sleep_ns=6ms; call_budget name=get calls=5 total_ns=15ms oncpu_ns=0 sleep_ns=15ms" },
};
// clang-format on

static void each_cause_is_found_and_its_near_miss_is_not(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const char *lines = ask(everything, causes[i].records);
		char want[FINDING_SIZE];

		snprintf(want, sizeof(want), "<%s> %s\n", causes[i].cause, causes[i].text);
		if (!strstr(lines, want))
			fail_msg("wanted %sbut found %s", want, lines);
		snprintf(want, sizeof(want), "<%s>", causes[i].cause);
		lines = ask(everything, causes[i].near_miss);
		if (strstr(lines, want))
			fail_msg("the near miss of %s gave %s", want, lines);
	}
}

static void each_rule_has_a_case(void **state)
{
	bool tested[RULES] = { false };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		struct finding findings[MAX_FINDINGS];
		struct evidence evidence = { 0 };

		add_summary(&evidence, causes[i].records);
		assert_int_equal(evidence_finish(&evidence), 0);
		for (size_t at = rank_findings(&evidence, findings); at--;)
			tested[findings[at].rule] |= !strcmp(findings[at].cause, causes[i].cause);
		evidence_clear(&evidence);
	}
	for (enum rule rule = 0; rule < RULES; rule++)
		assert_true(tested[rule]);
}

#define FOUR_DELAYS                                                                        \
	"budget wait_ns=2s; sleep reason=lock sleep_ns=3s; sleep reason=disk sleep_ns=5s;" \
	"sleep reason=fault sleep_ns=4s"

static void the_three_heaviest_are_kept_unless_slow_calls_were_asked_for(void **state)
{
	assert_string_equal(causes_in(ask(everything, FOUR_DELAYS)), "<disk><page_faults><lock>");
	assert_string_equal(
		causes_in(ask(everything, FOUR_DELAYS "; call_budget slow=1 calls=1 oncpu_ns=1ms;"
						      "call_budget kind=syscall oncpu_ns=0")),
		"<disk><page_faults><cpu_system>");
}

/* @context is a string that has the proc_id of each selected process as a digit. */
static bool is_listed(const struct record *record, const void *context)
{
	return strchr(context, '0' + (int)record_number(record, F_proc_id));
}

static struct question about(const char *proc_ids)
{
	return (struct question){ is_listed, proc_ids };
}

static void a_process_or_a_group_is_judged_by_its_own_time(void **state)
{
	const char *run =
		"budget oncpu_ns=90s user_ns=90s; budget proc_id=2 thread_ns=10s wait_ns=1s;"
		"budget proc_id=3 thread_ns=10s; sleep proc_id=3 reason=disk sleep_ns=3s;"
		"call_budget slow=1 calls=1 oncpu_ns=0 sleep_ns=1ms; call_budget oncpu_ns=0";

	assert_string_equal(causes_in(ask(everything, run)), "<cpu_user><sleep>");
	assert_string_equal(causes_in(ask(about("1"), run)), "<cpu_user>");
	assert_string_equal(causes_in(ask(about("2"), run)), "<cpu_contention>");
	assert_string_equal(
		ask(about("23"), run),
		"<disk> app[3]'s threads slept 3.00s on the disk: 75% of the time that the target's threads were not idle.\n"
		"<cpu_contention> app[2]'s threads waited 1.00s for a CPU, or for CPU quota: 25% of the time that the target's threads were not idle.\n");
	assert_string_equal(ask(about("4"), run), "");
}

static void a_worker_awaits_its_turn_behind_one_that_is_not_asked_about(void **state)
{
#define ON_LOCK "sleep reason=lock syscall=fcntl sleep_ns=10s"
	assert_string_equal(causes_in(ask(about("1"), ON_LOCK)), "<lock>");
	assert_string_equal(ask(about("1"), ON_LOCK
				"; sleep proc_id=2 reason=poll syscall=accept sleep_ns=10s"),
			    "");
}

/* Process 2 is on a lock in the fourth second, and process 1 forks 200 times in the seventh. */
static const char *ask_of_ten_seconds(struct question question)
{
	struct evidence evidence = { question };

	for (int second = 0; second < 10; second++) {
		for (int i = 0; second == 6 && i < 200; i++)
			add_records(&evidence, (struct timeframe){ 0 }, "spawn syscall=clone");
		add_second(&evidence, second == 3 ? "budget proc_id=2 thread_ns=1s;"
						    "sleep proc_id=2 reason=lock sleep_ns=400ms" :
				      second == 6 ? "budget oncpu_ns=600ms" :
						    "budget");
	}
	add_summary(&evidence, "budget oncpu_ns=600ms; spawn_count syscall=clone calls=200;"
			       "budget proc_id=2 thread_ns=10s;"
			       "sleep proc_id=2 reason=lock sleep_ns=400ms");
	return diagnose(&evidence);
}

static struct question during(u64 from_s, u64 to_s, struct question question)
{
	question.from_ns = from_s * NS_PER_S;
	question.to_ns = to_s * NS_PER_S;
	return question;
}

static void a_stretch_is_judged_by_its_own_intervals(void **state)
{
	assert_string_equal(causes_in(ask_of_ten_seconds(everything)), "<spawns>");
	assert_string_equal(ask_of_ten_seconds(during(0, 3, everything)), "");
	assert_string_equal(
		ask_of_ten_seconds(during(3, 4, everything)),
		"<lock> app[2]'s threads slept 400ms on locks: 100% of the time that they were not idle.\n");
	assert_string_equal(ask_of_ten_seconds(during(4, 6, everything)), "");
	assert_string_equal(causes_in(ask_of_ten_seconds(during(3, 7, everything))),
			    "<spawns><lock>");
	assert_string_equal(causes_in(ask_of_ten_seconds(during(3, 7, about("2")))), "<lock>");
}

static void spawns_count_once_whether_from_the_log_or_the_summary(void **state)
{
	const struct question questions[] = { everything, about("1"), during(0, 10, everything) };

	for (size_t i = 0; i < ARRAY_SIZE(questions); i++)
		assert_non_null(strstr(ask_of_ten_seconds(questions[i]),
				       "started 200 processes, 20 a second."));
}

static void a_smaller_finding_does_not_hide_a_larger_one(void **state)
{
	assert_string_equal(causes_in(ask(everything, "budget oncpu_ns=7s user_ns=7s wait_ns=3s")),
			    "<cpu_user><cpu_contention>");
}

static void a_service_that_runs_as_a_command_has_no_serial_steps(void **state)
{
	assert_string_equal(
		ask(everything, BUILD "process proc_id=2 parent_id=1 wall_ns=9900ms status=0"), "");
	assert_string_equal(
		ask(everything, BUILD "process proc_id=2 parent_id=1 wall_ns=5s signal=15"), "");
}

static void every_cause_has_its_own_advice(void **state)
{
	const char *general =
		advice_for(&(struct finding){ .cause = "sleep" }, &(struct evidence){ 0 });

	/* A stall has the advice of its own cause. */
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		assert_true(
			(advice_for(&(struct finding){ .cause = causes[i].cause },
				    &(struct evidence){ 0 }) == general) ==
			(!strcmp(causes[i].cause, "sleep") || !strcmp(causes[i].cause, "stall")));
}

static void the_next_command_keeps_its_options_and_adds_all_that_can_help(void **state)
{
	struct finding lock = { .options = TRY_WAKERS | TRY_PROFILE };

	assert_next(lock, "start backend=bpf target_args=it's",
		    "procstat --wakers --profile 'it'\\''s'");
	assert_next(lock, "start backend=bpf views=wakers options=-w target_kind=pid target=7",
		    "procstat -w --profile -p 7");
	assert_next(lock, "start backend=ftrace views=wakers target=app", "");
	assert_next(lock, "start backend=proc target=app", "");
	assert_next(lock, "start backend=ftrace slow_args=--slow=1s target=app",
		    "procstat --slow=1s --wakers app");
	assert_next((struct finding){ .options = TRY_THREADS }, "start backend=bpf options=-t", "");
	assert_next((struct finding){ .options = TRY_DOWNSTREAM | TRY_PROFILE },
		    "start backend=bpf downstream=1 target_args=--downstream",
		    "procstat --profile --downstream");
}

UNIT_MAIN(cmocka_unit_test(each_cause_is_found_and_its_near_miss_is_not),
	  cmocka_unit_test(each_rule_has_a_case),
	  cmocka_unit_test(the_three_heaviest_are_kept_unless_slow_calls_were_asked_for),
	  cmocka_unit_test(a_process_or_a_group_is_judged_by_its_own_time),
	  cmocka_unit_test(a_worker_awaits_its_turn_behind_one_that_is_not_asked_about),
	  cmocka_unit_test(a_stretch_is_judged_by_its_own_intervals),
	  cmocka_unit_test(spawns_count_once_whether_from_the_log_or_the_summary),
	  cmocka_unit_test(a_smaller_finding_does_not_hide_a_larger_one),
	  cmocka_unit_test(a_service_that_runs_as_a_command_has_no_serial_steps),
	  cmocka_unit_test(every_cause_has_its_own_advice),
	  cmocka_unit_test(the_next_command_keeps_its_options_and_adds_all_that_can_help))
