// SPDX-License-Identifier: MIT
/* The findings about runtimes, on made-up records of a run of ten seconds. */
#include "diagnosis.h"

// clang-format off
#define APP "request comm=app pid=1 address=:80 "
#define APP_BUDGET "request_budget comm=app address=:80 "
#define PARKED "sleep reason=lock syscall=futex sleep_ns=9s idle_ns=9s;"
#define PARKED_STACK "stack state=sleeping reason=lock idle=1 samples=900 total_ns=9s "
#define NAP "stack state=sleeping reason=timer idle=1 samples=900 total_ns=9s "
#define OTHERS_NAP "budget comm=db pid=7 proc_id=7;" NAP "comm=db pid=7 proc_id=7 in_request=1 caller=retry"
#define ON_PIPES APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=poll:9s idle_ns=9s;spawn_count syscall=clone calls=100;"
#define RUNNING "budget oncpu_ns=9s user_ns=9s;"
#define RUNNING_STACK "stack state=running samples=900 "

/* A row has records, a part of what they must give, and a near miss that must not give that cause. */
static const struct {
	const char *records, *cause, *text, *near_miss;
} cases[] = {
	{ "process runtime=python;" RUNNING "sleep reason=lock wchan=[GIL] sleep_ns=20s;" RUNNING_STACK "total_ns=9s frames=dumps caller=index",
	  "<lock>", "waited 20.0s for Python's GIL: 69% of the time that they were not idle. Python spent 100% of its running time in the function index.",
	  RUNNING "sleep reason=lock wchan=[GIL] sleep_ns=400ms" },
	{ PARKED PARKED_STACK "wchan=[GIL] caller=audit",
	  "<lock>", "waited 9.00s for",
	  PARKED PARKED_STACK "caller=take" },
	{ APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=lock:9s idle_ns=9s;" PARKED PARKED_STACK "in_request=1 caller=sql;" PARKED_STACK "caller=take",
	  "<lock>", "100% of that was spent parked, as on a lock, a pool or a queue of the program's own. 100% of that was under the function sql.",
	  APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=timer:9s idle_ns=9s" },
	/* A collector's pauses park threads too. */
	{ APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=lock:9s idle_ns=9s;gc count=9 pause_ns=100ms",
	  "<lock>", "spent parked",
	  APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=lock:9s idle_ns=9s;gc count=9 pause_ns=8s" },
	{ "process runtime=go;" APP "lengths=100x900ms;goroutines reason=channel in_request=1 caller=main.f total_ns=90s;goroutines reason=channel caller=main.idle total_ns=900s",
	  "<lock>", "9.0 goroutines waited on average, 100% of them on a channel. 100% of the waiting was in the function main.f.",
	  "process runtime=go;" RUNNING APP "lengths=100x900ms" },
	{ "process runtime=node;" APP "lengths=100x900ms",
	  "<lock>", "inside its runtime while its threads were idle",
	  "process runtime=node;" APP "lengths=100x900ms;peer comm=app address=:5432 lengths=100x300ms;peer comm=app address=:6379 lengths=100x300ms" },
	{ APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=lock:9s idle_ns=9s;gc count=9 pause_ns=1ms oncpu_ns=1s",
	  "<lock>", "spent parked",
	  APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=lock:9s idle_ns=9s;gc count=9 pause_ns=1ms oncpu_ns=8s;budget oncpu_ns=9s" },
	/* With asyncio or virtual threads, requests have no budget. A long poll has none either. */
	{ "process runtime=python;" APP "lengths=100x200ms",
	  "<lock>", "inside its runtime while its threads were idle",
	  "process runtime=python;" APP "lengths=900x1ms,100x500ms" },
	{ "process runtime=python;" APP "lengths=100x2300ms",
	  "<lock>", "Long polls can look the same.",
	  "process runtime=python;" APP "lengths=100x2003ms" },
	{ "process runtime=go;" APP "lengths=90x2300ms,10x5s",
	  "<lock>", "inside its runtime while its threads were idle",
	  "process runtime=go;" APP "lengths=60x2300ms,40x5s" },
	{ "process runtime=node;" APP "lengths=900x1ms,100x700ms",
	  "<lock>", "as on a lock, a pool or a timer.\n",
	  "process runtime=node;" APP "lengths=900x1ms,100x2300ms" },
	{ "process runtime=python;" APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=poll:9s idle_ns=9s",
	  "<lock>", "inside its runtime while its threads were idle",
	  "process runtime=python;" APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=poll:9s idle_ns=9s;peer comm=app address=:80 lengths=100x1ms transfer_ns=8s" },
	{ "process runtime=java;" APP "lengths=100x200ms",
	  "<lock>", "inside its runtime while its threads were idle",
	  APP "lengths=100x200ms" },
	{ APP "lengths=100x90ms;" APP_BUDGET "total_ns=9s sleeps=timer:9s idle_ns=9s;" NAP "in_request=1 caller=retry;" NAP "caller=cron",
	  "<sleep>", "100% of that was spent asleep on a timer. 100% of that was under the function retry.",
	  APP "lengths=900x10ms;" APP_BUDGET "total_ns=9s sleeps=timer:9s idle_ns=9s" },
	{ APP "lengths=10x800ms;" APP_BUDGET "total_ns=8s sleeps=timer:8s idle_ns=8s",
	  "<sleep>", "asleep on a timer",
	  APP "lengths=10x2s;" APP_BUDGET "total_ns=20s sleeps=timer:20s idle_ns=20s" },
	{ APP "lengths=100x200ms;" NAP "in_request=1 caller=retry",
	  "<sleep>", "With a request open, app's threads spent 9.00s asleep on a timer. 100% of that was under the function retry.",
	  APP "lengths=100x200ms;" NAP "caller=cron" },
	/* The sleep and the function of one service are not another's. */
	{ APP "lengths=100x30ms;" APP_BUDGET "total_ns=3s sleeps=timer:3s idle_ns=3s;" OTHERS_NAP,
	  "<sleep>", "spent asleep on a timer.\n",
	  APP "lengths=100x200ms;" OTHERS_NAP },
	{ APP "lengths=10x2s;" APP_BUDGET "total_ns=20s sleeps=child:20s idle_ns=20s",
	  "<sleep>", "100% of that was spent asleep until a child ended",
	  APP "lengths=10x2s;" APP_BUDGET "total_ns=20s oncpu_ns=11s sleeps=child:9s idle_ns=9s" },
	/* A server that forks for each connection has no other program to wait for. */
	{ ON_PIPES "process comm=convert pid=7 proc_id=7 status=0;budget comm=convert pid=7 proc_id=7 thread_ns=9s",
	  "<sleep>", "asleep until a child ended",
	  ON_PIPES "process comm=app pid=7 proc_id=7 status=0;budget comm=app pid=7 proc_id=7 thread_ns=9s" },
	{ "goroutines reason=mutex caller=main.f total_ns=30s",
	  "<lock>", "3.0 goroutines waited on average, 100% of them on a mutex",
	  "goroutines reason=select caller=main.f total_ns=30s" },
	{ RUNNING "gc count=40 pause_ns=2s oncpu_ns=3s",
	  "<gc>", "ran for 3.00s in the garbage collector, which is 33% of the target's CPU time. It paused the program 40 times, for 2.00s in all: 20% of the run.",
	  RUNNING "gc count=40 pause_ns=400ms oncpu_ns=800ms" },
	{ RUNNING RUNNING_STACK "gc=1 total_ns=3s",
	  "<gc>", "ran for 3.00s in the garbage collector",
	  RUNNING RUNNING_STACK "gc=1 total_ns=1s" },
	{ "process runtime=java runtime_version=8 runtime_known=0;" RUNNING RUNNING_STACK "total_ns=9s",
	  "<cpu_user>", "cannot read the functions of this java 8: start it with -XX:+PreserveFramePointer",
	  "process runtime=java runtime_version=8 runtime_known=0" },
	{ APP "lengths=900x1ms,100x200ms queued_ns=20s",
	  "<queue>", "queued at :80",
	  APP "lengths=900x1ms,100x200ms queued_ns=20s;stall start_ns=2s total_ns=200ms oncpu_ns=200ms kind=thread cause=cpu_user" },
};
// clang-format on

static void each_case_is_found_and_its_near_miss_is_not(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *lines = ask(everything, cases[i].records);

		if (!strstr(lines, cases[i].cause) || !strstr(lines, cases[i].text))
			fail_msg("case %zu gives: %s", i, lines);
		lines = ask(everything, cases[i].near_miss);
		if (strstr(lines, cases[i].cause))
			fail_msg("the near miss of case %zu gives: %s", i, lines);
	}
}

static void assert_says(const char *records, const char *text, const char *not_text)
{
	const char *lines = ask(everything, records);

	if (!strstr(lines, text) || strstr(lines, not_text))
		fail_msg("%s gives: %s", records, lines);
}

#define BUSY_DB "budget comm=db proc_id=7 thread_ns=99s oncpu_ns=95s user_ns=95s;"

static void a_finding_is_about_the_process_that_has_its_cause(void **state)
{
	assert_says(BUSY_DB "gc count=40 pause_ns=2s oncpu_ns=3s", "<gc> app[1]'s threads ran",
		    "one process");
	assert_says(
		"gc count=4 pause_ns=2s oncpu_ns=1s;gc proc_id=2 count=3 pause_ns=1s oncpu_ns=1s",
		"paused one process 4 times, for 2.00s", "app[1]");
	assert_says(BUSY_DB "gc count=4 pause_ns=400ms;gc proc_id=2 count=4 pause_ns=400ms",
		    "<cpu_user>", "<gc>");
	assert_says("process runtime=java runtime_version=8 runtime_known=0;" BUSY_DB RUNNING_STACK
		    "comm=db proc_id=7 total_ns=95s",
		    "<cpu_user> db[7]", "cannot read");
	assert_says("process runtime=python;sleep reason=lock wchan=[GIL] sleep_ns=60s;" BUSY_DB
			    RUNNING_STACK "comm=db proc_id=7 total_ns=95s frames=sort",
		    "Python's GIL", "Python spent");
	assert_says("sleep reason=io syscall=write sleep_ns=5s count=50;"
		    "sleep comm=db proc_id=7 reason=io syscall=read sleep_ns=9s;"
		    "blocked comm=db proc_id=7 reason=io syscall=read for_ns=9s",
		    "<io> app[1]'s threads", "db");
}

static void a_runtimes_lock_is_not_given_the_time_on_other_locks(void **state)
{
	assert_says("sleep reason=lock wchan=[GIL] sleep_ns=6s;sleep reason=lock sleep_ns=4s",
		    "waited 10.0s on locks, most of it for Python's GIL", "10.0s for");
}

UNIT_MAIN(cmocka_unit_test(each_case_is_found_and_its_near_miss_is_not),
	  cmocka_unit_test(a_finding_is_about_the_process_that_has_its_cause),
	  cmocka_unit_test(a_runtimes_lock_is_not_given_the_time_on_other_locks))
