// SPDX-License-Identifier: MIT
/* The findings that start from requests, on made-up records of a run of ten seconds. */
#include "diagnosis.h"

// clang-format off
#define WEB "request comm=web pid=1 address=:80 "
#define WEB_BUDGET "request_budget comm=web address=:80 "
#define CALLS "peer comm=web address=:5432 "
#define TO_DB CALLS "peer_pid=3 peer_comm=db peer_address=*:5432 "
#define DB "request comm=db pid=3 address=*:5432 "
#define JOB "peer comm=app address=:6379 "
#define ADMIN "request comm=web pid=1 address=:9090 "
#define QUICK_ON_DB WEB "lengths=10000x500us;" WEB_BUDGET "total_ns=5s oncpu_ns=2s sleeps=io:3s peer_ns=3s;" CALLS "lengths=10000x300us "
#define COMMAND "start target_kind=command;"

/* A row has records, a part of what they must give, and a near miss that must give no finding. */
static const struct {
	const char *records, *text, *near_miss;
} cases[] = {
	/* A thread for each request. */
	{ WEB "lengths=100x50ms;" WEB_BUDGET "total_ns=5s oncpu_ns=1s sleeps=poll:4s peer_ns=4s;" TO_DB "lengths=100x41ms in_request_ns=4s",
	  "<peer> web's requests took 50.0ms on average, and 80% of that was spent waiting for db[3] at :5432.\n",
	  WEB "lengths=100x50ms;" WEB_BUDGET "total_ns=5s oncpu_ns=3600ms sleeps=poll:1400ms peer_ns=1400ms;" TO_DB "lengths=100x14ms in_request_ns=1400ms" },
	/* Two requests were in progress when the run began, so their time in the queue is unknown. */
	{ WEB "lengths=202x1s queued_ns=190s;" WEB_BUDGET "requests=200 total_ns=10s sleeps=poll:10s peer_ns=10s;" CALLS "lengths=200x50ms in_request_ns=10s",
	  "50.0ms of it after the queue, and 99% of that was spent waiting for :5432.",
	  WEB "lengths=102x50ms;" WEB_BUDGET "requests=100 total_ns=5s oncpu_ns=5s;" CALLS "lengths=100x50ms" },
	/* Another thread makes the call. It is no cause if the request sleeps on a timer meanwhile. */
	{ WEB "lengths=100x50ms;" WEB_BUDGET "total_ns=5s sleeps=lock:5s idle_ns=5s;" CALLS "lengths=100x40ms",
	  "up to 80% of that was spent waiting for :5432.",
	  WEB "lengths=100x15ms;" WEB_BUDGET "total_ns=1500ms sleeps=timer:1500ms idle_ns=1500ms;" CALLS "lengths=100x12ms" },
	/* A call is no part of a shorter request, even if an event loop sleeps on it during them. */
	{ WEB "lengths=990x1ms,10x1s;" CALLS "lengths=10x990ms",
	  "up to 90% of that",
	  WEB "lengths=100x50ms;" WEB_BUDGET "total_ns=5s sleeps=poll:5s peer_ns=5s;" CALLS "lengths=10x990ms waited_ns=10s in_request_ns=5s" },
	/* Long polls through a proxy. */
	{ WEB "lengths=5x20s;" CALLS "lengths=5x20s",
	  "<peer> web's requests took 20.0s",
	  WEB "lengths=100x1ms,5x20s;" CALLS "lengths=100x900us,5x20s" },
	{ WEB "lengths=100x50ms,5x20s;" CALLS "lengths=100x40ms,5x20s",
	  "<peer> web's requests of under 10.0s took",
	  WEB "lengths=100x50ms,5x20s;" CALLS "lengths=100x1ms,5x20s" },
	/* A slow upload. */
	{ WEB "lengths=100x50ms upload_ns=1s;" CALLS "lengths=100x20ms",
	  "took 40.0ms on average, and up to 50%",
	  WEB "lengths=100x50ms upload_ns=4900ms;" CALLS "lengths=100x20ms" },
	/* A late body, and a subscription. */
	{ WEB "lengths=100x50ms;" CALLS "lengths=100x1ms transfer_ns=4s",
	  "A reply took 40.0ms from its first byte to its last.",
	  WEB "lengths=100x50ms;" CALLS "lengths=1x1ms transfer_ns=10s" },
	{ WEB "lengths=100x50ms;" CALLS "lengths=300x1ms transfer_ns=10s transfer_max_ns=40ms",
	  "A reply took 33.3ms",
	  WEB "lengths=100x50ms;" CALLS "lengths=300x1ms transfer_ns=10s transfer_max_ns=10s" },
	{ WEB "lengths=10x1s;" CALLS "lengths=10x1ms connects=10 connect_ns=9s",
	  "A connect took 900ms on average.",
	  WEB "lengths=10x50ms;" CALLS "connects=10 connect_ns=9s" },
	{ WEB "lengths=10x1s;" CALLS "unanswered=10 unanswered_ns=10s",
	  "up to 100% of that was spent waiting for :5432. 10 calls to it got no answer.",
	  WEB "lengths=10x50ms;" CALLS "unanswered=10 unanswered_ns=10s" },
	/* One answer of each pair is lost. */
	{ WEB "lengths=10x1s;" CALLS "protocol=udp lengths=10x1ms waited_ns=9s",
	  "up to 90% of that",
	  WEB "lengths=10x50ms;" CALLS "protocol=udp lengths=10x1ms waited_ns=9s" },
	/* Datagrams that nobody waits for, as a statsd client sends. */
	{ WEB "lengths=10x1s;" CALLS "protocol=udp unanswered=10 waited_ns=9s",
	  "10 calls to it got no answer.",
	  WEB "lengths=10x1s;" CALLS "protocol=udp unanswered=10" },
	{ WEB "lengths=100x400ms;" CALLS "protocol=unix unanswered=100 unanswered_ns=0 waited_ns=10s open=4 open_max_ns=300ms",
	  "up to 75% of that",
	  WEB "lengths=100x200ms;" CALLS "protocol=unix unanswered=100 unanswered_ns=0 waited_ns=10s open=4 open_max_ns=300ms" },
	{ WEB "lengths=24x400ms;" CALLS "protocol=unix unanswered=24 waited_ns=10400ms open=4 open_max_ns=200ms",
	  "24 calls to it got no answer.",
	  WEB "lengths=24x400ms;" CALLS "protocol=unix connects=1 waited_ns=10s open=1 open_max_ns=10s" },
	/* A peer that hung before the run, and a wait for jobs beside an idle connection. */
	{ WEB "open=4 open_max_ns=60s;" CALLS "open=4 open_max_ns=59900ms waited_ns=40s",
	  "web answered no request",
	  WEB "open=4 open_max_ns=60s;" CALLS "open=4 open_max_ns=90s waited_ns=40s" },
	/* A hung peer, and idle connections that look open. */
	{ WEB "open=4 open_max_ns=9s connections=4;" CALLS "open=4 open_max_ns=9s",
	  "<peer> web answered no request at :80 while it waited for :5432. 4 calls to it had been open for up to 9.00s.",
	  WEB "open=4 open_max_ns=9s;" CALLS "open=4 open_max_ns=9s waited_ns=9s" },
	/* A wait for jobs, and a metrics sink, beside a client that has only just asked. */
	{ WEB "open=1 open_max_ns=1s connections=1;" CALLS "open=1 open_max_ns=1s",
	  "web answered no request",
	  WEB "open=1 open_max_ns=1s connections=1;" CALLS "open=1 open_max_ns=9s waited_ns=9s" },
	{ WEB "open=1 open_max_ns=9s connections=1;" CALLS "protocol=udp open=1 open_max_ns=9s waited_ns=9s",
	  "web answered no request",
	  WEB "open=1 open_max_ns=9s connections=1;" CALLS "protocol=udp open=1 open_max_ns=9s" },
	/* A peer that hangs in the middle of the run. */
	{ WEB "lengths=100x2ms open=4;" WEB_BUDGET "total_ns=200ms sleeps=poll:100ms peer_ns=100ms;" CALLS "lengths=100x1ms open=4 open_max_ns=5s in_request_ns=20s",
	  "<peer> web answered only some of its requests at :80 while it waited for :5432.",
	  WEB "lengths=100x2ms open=4;" WEB_BUDGET "total_ns=200ms sleeps=poll:100ms peer_ns=100ms;" CALLS "lengths=100x1ms open=4 open_max_ns=5s in_request_ns=100ms" },
	{ WEB "open=1;" CALLS "open=1 open_max_ns=9s in_request_ns=9s",
	  "web answered no request",
	  WEB "lengths=100x1ms open=4 connections=4;" CALLS "open=4 open_max_ns=9s" },
	/* A second address, which is unused or has an idle connection, waits for nothing. */
	{ ADMIN "open=1;" QUICK_ON_DB "open=1 open_max_ns=5s in_request_ns=8s",
	  "web answered no request at :9090",
	  ADMIN "open=1;" QUICK_ON_DB "in_request_ns=3s" },
	{ ADMIN "open=1;" CALLS "lengths=10000x300us in_request_ns=3s",
	  "web answered no request at :9090",
	  ADMIN ";" WEB "lengths=10000x500us;" CALLS "lengths=10000x300us in_request_ns=3s" },
	{ WEB "lengths=2x1ms unanswered=9;" CALLS "unanswered=9 unanswered_ns=9s",
	  "web answered less than half of its requests",
	  WEB "lengths=9x1ms unanswered=9;" CALLS "unanswered=9 unanswered_ns=9s" },

	{ WEB "lengths=400x1s queued_ns=380s backlog_max=38 connections=400",
	  "<queue> web's requests took 1.00s on average, and 95% of that was spent in the accept queue of :80, which held up to 38 connections: its workers were busy with other requests.\n",
	  WEB "lengths=400x1s queued_ns=119s backlog_max=38 connections=400" },
	{ WEB "lengths=400x1s queued_ns=380s backlog_max=38 connections=40",
	  "queued at :80 before it read them",
	  WEB "lengths=400x9ms queued_ns=3600ms" },
	{ WEB "lengths=400x1ms connections=400 dropped=4",
	  "The accept queue was full, and dropped 4 attempts to connect.",
	  WEB "lengths=400x1ms connections=400 dropped=3" },
	{ WEB "open=5 open_max_ns=9s backlog=5 backlog_max=5",
	  "<queue> web answered no request at :80, and its accept queue held up to 5 connections.",
	  WEB "open=5 open_max_ns=9ms backlog=5 backlog_max=5" },
	/* A queue that has emptied, beside an idle connection that looks open. */
	{ WEB "open=1 open_max_ns=9s backlog=1 backlog_max=5",
	  "<queue> web answered no request",
	  WEB "open=1 open_max_ns=9s backlog_max=5" },

	/* Without requests, a wait for a peer may be a wait for jobs. */
	{ JOB "protocol=udp waited_ns=3s unanswered=3",
	  "<peer> app's threads waited 3.00s for :6379, in a run of 10.0s. 3 calls to it got no answer.",
	  JOB "lengths=9x1s waited_ns=10s open=1; sleep reason=io syscall=read sleep_ns=10s peer_ns=10s count=9" },
	{ JOB "waited_ns=9s connects=9 connect_ns=9s",
	  "A connect took 1.00s",
	  JOB "waited_ns=10s open=1; sleep reason=io syscall=connect sleep_ns=10s peer_ns=10s; blocked reason=io syscall=connect peer=1 for_ns=10s" },
	{ COMMAND "process status=0;" JOB "lengths=9x1s waited_ns=9s",
	  "app's threads waited 9.00s",
	  COMMAND "process signal=15;" JOB "lengths=5x1s waited_ns=9s unanswered=1 unanswered_ns=4s" },
};

#define PROXY "request comm=proxy pid=7 address=:443 lengths=100x52ms;" \
	"peer comm=proxy address=:80 peer_pid=1 peer_comm=web peer_address=:80 lengths=100x51ms;"
#define WEB_ON_DB WEB "lengths=200x50ms;" TO_DB "lengths=200x45ms;"
#define DB_RUNS DB "lengths=200x45ms; request_budget comm=db address=*:5432 total_ns=9s oncpu_ns=9s;" \
	"budget comm=db proc_id=3 oncpu_ns=9s user_ns=9s"
// clang-format on

static void assert_says(const char *records, const char *text)
{
	const char *lines = ask(everything, records);

	if (!strstr(lines, text))
		fail_msg("wanted \"%s\" but found \"%s\"", text, lines);
}

static void each_case_is_found_and_its_near_miss_is_not(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *lines;

		assert_says(cases[i].records, cases[i].text);
		lines = ask(everything, cases[i].near_miss);
		if (*lines)
			fail_msg("%s gave %s", cases[i].near_miss, lines);
	}
}

static void a_queue_does_not_hide_what_the_workers_were_busy_with(void **state)
{
	const char *run = WEB "lengths=200x1s queued_ns=190s;" WEB_BUDGET
			      "total_ns=10s oncpu_ns=9s; budget oncpu_ns=9s user_ns=9s";

	assert_string_equal(causes_in(ask(everything, run)), "<queue><cpu_user>");
	assert_says(run, "50.0ms of it after the queue, and 90% of that was spent running.");
}

static void a_small_delay_is_no_finding_beside_a_slow_peer(void **state)
{
#define DELAYED "budget wait_ns=500ms; sleep reason=poll sleep_ns=9s peer_ns=9s;"
	assert_string_equal(causes_in(ask(everything, DELAYED WEB_ON_DB "budget")), "<peer>");
	assert_says(DELAYED JOB "waited_ns=9s",
		    "100% of the time that they were not idle or waiting for a peer.");
}

static void one_finding_tells_the_path_from_its_origin(void **state)
{
	const char *run = "start downstream=1;" WEB_ON_DB PROXY DB_RUNS;

	assert_string_equal(causes_in(ask(everything, run)), "<peer><cpu_user>");
	assert_says(run, "proxy waits for web, which waits for db[3] at :5432, which runs.");
	assert_says(PROXY WEB "lengths=100x50ms; peer comm=web address=far:53 lengths=100x45ms",
		    "proxy waits for web, which waits for far:53.");
	assert_says(
		WEB "lengths=100x50ms;" TO_DB "lengths=100x1ms transfer_ns=4s;" DB
		    "lengths=100x1ms; budget comm=db proc_id=3 oncpu_ns=100ms",
		"web waits for db, which takes only 1.00ms from a request to the start of its reply.");
	/* Two of the requests were read before the run, and so have no budget. */
	assert_says(PROXY WEB "lengths=12x1s;" WEB_BUDGET
			      "requests=10 total_ns=10s sleeps=timer:10s idle_ns=10s",
		    "proxy waits for web, which is asleep on a timer.");
	assert_says(PROXY WEB "lengths=100x50ms; sleep comm=web reason=disk sleep_ns=4s",
		    "proxy waits for web, which is asleep on disk.");
	/* Calls that only fit in the requests cannot have been made during a wait for the disk. */
	assert_says(PROXY WEB "lengths=100x50ms;" WEB_BUDGET
			      "total_ns=4500ms sleeps=disk:2500ms;" CALLS "lengths=100x20ms",
		    "proxy waits for web, which is asleep on disk.");
	assert_says(PROXY WEB "lengths=100x100ms; budget comm=web oncpu_ns=2s wait_ns=2s;"
			      "sleep comm=web reason=disk sleep_ns=2s",
		    "proxy waits for web. ");
}

static void a_cycle_ends_the_path(void **state)
{
	const char *run = WEB_ON_DB DB
		"lengths=200x45ms;"
		"peer comm=db address=:80 peer_pid=1 peer_address=:80 lengths=100x44ms";

	assert_says(run, "web waits for db, which waits for :80.");
}

static void a_slow_request_matters_more_than_a_slower_wait_for_jobs(void **state)
{
#define SLOW_REQUESTS                                           \
	"call_budget slow=1 calls=2 total_ns=8ms oncpu_ns=8ms;" \
	"call_budget kind=request address=:80 calls=5 total_ns=5ms oncpu_ns=5ms"
#define SLOW_CALLS                                                       \
	"call_budget slow=1 calls=2 total_ns=8s oncpu_ns=0 sleep_ns=8s;" \
	"call_budget kind=call address=:6379 calls=5 total_ns=5ms oncpu_ns=5ms"
	assert_says(SLOW_CALLS, ":6379");
	assert_says(SLOW_CALLS ";" SLOW_REQUESTS, ":80");
	assert_says(SLOW_REQUESTS ";" SLOW_CALLS, ":80");
}

static struct finding first_finding(struct evidence *evidence, const char *records)
{
	struct finding findings[MAX_FINDINGS];

	add_summary(evidence, records);
	assert_int_equal(evidence_finish(evidence), 0);
	assert_true(rank_findings(evidence, findings));
	return findings[0];
}

static void assert_follows(const char *records, const char *start, const char *next)
{
	struct evidence evidence = { 0 };

	assert_next(first_finding(&evidence, records), start, next);
	evidence_clear(&evidence);
}

static void only_a_local_peer_suggests_downstream(void **state)
{
	assert_follows(WEB_ON_DB "budget", "start backend=bpf target=web",
		       "procstat --downstream --profile web");
	assert_follows(WEB "lengths=200x50ms;" CALLS "lengths=200x45ms",
		       "start backend=bpf target=web", "procstat --profile web");
	assert_follows(WEB_ON_DB DB_RUNS, "start backend=bpf downstream=1 target=web",
		       "procstat --profile web");
}

static void assert_owner(const char *records, u64 pid, const char *comm)
{
	struct evidence evidence = { 0 };
	struct finding finding = first_finding(&evidence, records);
	struct owner owner = finding_owner(&finding, &evidence);

	assert_int_equal(owner.pid, pid);
	assert_string_equal(owner.comm ? owner.comm : "", comm);
	evidence_clear(&evidence);
}

static void a_finding_names_its_process_unless_it_is_about_several(void **state)
{
#define ON_DISK "sleep reason=disk sleep_ns=9s; sleep reason=disk proc_id=2 "
	assert_owner(PROXY "budget", 7, "proxy");
	assert_owner(ON_DISK "sleep_ns=1s", 1, "app");
	assert_owner(ON_DISK "sleep_ns=2s", 0, "app");
	assert_owner(ON_DISK "sleep_ns=2s comm=db", 0, "");
}

UNIT_MAIN(cmocka_unit_test(each_case_is_found_and_its_near_miss_is_not),
	  cmocka_unit_test(a_queue_does_not_hide_what_the_workers_were_busy_with),
	  cmocka_unit_test(a_small_delay_is_no_finding_beside_a_slow_peer),
	  cmocka_unit_test(one_finding_tells_the_path_from_its_origin),
	  cmocka_unit_test(a_cycle_ends_the_path),
	  cmocka_unit_test(a_slow_request_matters_more_than_a_slower_wait_for_jobs),
	  cmocka_unit_test(only_a_local_peer_suggests_downstream),
	  cmocka_unit_test(a_finding_names_its_process_unless_it_is_about_several))
