// SPDX-License-Identifier: MIT
#include "diagnosis/runtime_rules.h"

#include "diagnosis/delay.h"
#include "diagnosis/long_polls.h"
#include "diagnosis/sleep_rules.h"

#define LEAST_PARKED_NS (5 * NS_PER_MS) /* for each request */
#define BUDGET_PARTS 4 /* the requests with a budget stand for all if they have a quarter */
#define GC_PARTS 5     /* a collector that stops nothing must have a fifth of the running time */

enum runtime_lock main_runtime_lock(const struct evidence *evidence)
{
	struct clues locks = clues_of(&evidence->clues, ITEM_LOCK, CLUE_WCHAN);

	return locks.name_ns >= locks.ns / 2 ? runtime_lock_named(locks.name) : NO_RUNTIME_LOCK;
}

/* The time of the requests that have a budget, or 0 if they are too few to stand for the rest. */
static u64 budgeted_ns(const struct service *service)
{
	u64 ns = service->slept_on_peers_ns;

	for (enum call_part part = 0; part < CALL_PARTS; part++)
		ns += part == CALL_PART_QUEUED ? 0 : service->part_ns[part];
	return ns < service->served_ns / BUDGET_PARTS ? 0 : ns;
}

/*
 * Go and Node.js always do. Python does with asyncio, and Java with virtual threads or an event
 * loop. Their requests then have no budget, or one that has only the loop's sleep.
 */
bool multiplexes(const struct evidence *evidence, const struct service *service)
{
	enum runtime_kind kind = members_named(&evidence->members, service->comm).runtime;
	u64 known_ns = sat_sub(budgeted_ns(service), service->part_ns[call_part_named("poll")]);

	return kind == RUNTIME_GO || kind == RUNTIME_NODE ||
	       (runtime_is_language(kind) && known_ns < service->served_ns / BUDGET_PARTS);
}

/*
 * The time of all the calls that the service's processes made, any of which a request may await.
 * The calls to the peers that did not fit the table have no caller, and may be theirs too.
 */
static u64 calls_ns(const struct evidence *evidence, const struct service *service)
{
	const struct services *services = &evidence->services;
	struct record calls;
	u64 ns = 0;

	for (size_t cursor = 0;
	     aggregator_next(&services->records, services->peer_type, &cursor, &calls);)
		if (!record_has(&calls, F_comm) ||
		    !strcmp(record_text(&calls, F_comm), service->comm))
			ns += record_number(&calls, F_total_ns) +
			      record_number(&calls, F_connect_ns) +
			      record_number(&calls, F_unanswered_ns);
	return max_u64(ns, service->peer.ns);
}

/*
 * The part of the requests that their threads were parked for. Those that were open before the run
 * have no budget, so the others stand for them if they have much of the time.
 */
static u64 parked_ns(const struct evidence *evidence, const struct service *service)
{
	u64 known_ns = budgeted_ns(service);
	u64 ns = sat_sub(service->part_ns[call_part_named("lock")], evidence->budget.ns[ITEM_LOCK]);

	if (!known_ns)
		return 0;
	return sat_sub(mul_div(ns, service->served_ns, known_ns),
		       sat_sub(calls_ns(evidence, service), service->slept_on_peers_ns));
}

/* What no thread's work, wait or peer can explain of the requests' time. */
static u64 unexplained_ns(const struct evidence *evidence, const struct service *service)
{
	struct member threads = members_named(&evidence->members, service->comm);
	struct activity sleep = own_sleep_of(evidence, service);
	u64 busy_ns = budget_busy_ns(&threads.budget);
	u64 other_ns = busy_ns + evidence->stalls.ns + sleep.ns;

	/* A collector parks the threads that it stops, and those that it has no memory for yet. */
	if (find_gc(evidence).ns > evidence->timeframe_ns / 2 ||
	    is_delay(members_most_paused(&evidence->members).pause_ns, 0,
		     2 * evidence->timeframe_ns))
		return 0;
	if (!multiplexes(evidence, service))
		return parked_ns(evidence, service);
	/* Behind a thread that is busy or asleep, any number of requests wait. */
	if (busy_ns + (sleep.of_requests ? 0 : sleep.ns) > evidence->timeframe_ns / 2)
		return 0;
	return sat_sub(service->served_ns,
		       calls_ns(evidence, service) + other_ns + likely_polls_ns(service));
}

static u64 most_of_requests_ns(const struct evidence *evidence, const struct service *service)
{
	u64 ns = min_u64(unexplained_ns(evidence, service), service->served_ns);

	return ns >= service->served_ns / 2 ? ns : 0;
}

struct finding find_parked(const struct evidence *evidence)
{
	struct finding finding = find_idle_requests(evidence, most_of_requests_ns, LEAST_PARKED_NS);
	u64 mutex_ns = evidence->runtimes.mutex_wait_ns;

	if (!finding.ns &&
	    is_delay(mutex_ns, evidence_busy_ns(evidence), 4 * evidence->timeframe_ns))
		finding =
			(struct finding){ mutex_ns, .bar = BAR_JUDGED, .owned = OWNS_MUTEX_WAITS };
	finding.cause = "lock";
	return finding;
}

/* A pause stops every thread, so it counts however busy they are otherwise. */
struct finding find_gc(const struct evidence *evidence)
{
	u64 oncpu_ns = gc_oncpu_ns(&evidence->runtimes);
	u64 pause_ns = members_most_paused(&evidence->members).pause_ns;
	struct finding finding = { .bar = BAR_JUDGED, .owned = OWNS_COLLECTIONS };

	if (is_delay(pause_ns, 0, evidence->timeframe_ns) ||
	    (is_delay(oncpu_ns, 0, 2 * evidence->timeframe_ns) &&
	     oncpu_ns >= budget_sum(&evidence->budget, RUNNING_ITEMS) / GC_PARTS))
		finding.ns = max_u64(pause_ns, oncpu_ns);
	return finding;
}
