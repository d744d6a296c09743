// SPDX-License-Identifier: MIT
#include "diagnosis/pause_rules.h"

#include "diagnosis/peer_time.h"

#define LEAST_PAUSE_NS (20 * NS_PER_MS) /* for each request */
#define LEAST_POLL_NS NS_PER_S		/* of one that a thread serves by sleeping */

u64 possible_polls_ns(const struct service *service, u64 poll_ns)
{
	const struct value *buckets = record_get(&service->requests, F_buckets);
	u64 ns = 0;

	for (size_t i = 0; i < buckets->number; i++)
		if (buckets->buckets[i].low_ns >= poll_ns - poll_ns / 10 &&
		    buckets->buckets[i].high_ns <= service->longest_ns)
			ns += bucket_time_ns(&buckets->buckets[i]);
	/* Their time in the queue is not a part of the poll. */
	return mul_div(ns, service->served_ns, max_u64(service->ns, 1));
}

/* A thread that collects a child's output sleeps on its pipes, for as long as the child lives. */
static u64 on_children_ns(const struct evidence *evidence, const struct service *service)
{
	u64 pipes_ns =
		service->part_ns[call_part_named("poll")] + service->part_ns[call_part_named("io")];
	const struct member *member;
	u64 lived_ns = 0;

	if (evidence->new_processes >= service->count / 2)
		map_for_each(member, &evidence->members)
			if (!member->running && strcmp(member->comm, service->comm) != 0)
				lived_ns += member->budget.thread_ns;
	if (service->peer.kind == WAIT_FITS)
		pipes_ns = sat_sub(pipes_ns, service->peer.ns);
	return service->part_ns[call_part_named("child")] + min_u64(pipes_ns, lived_ns);
}

struct activity pause_of(const struct evidence *evidence, const struct service *service)
{
	struct activity child = { call_part_named("child"), 0, true };
	struct activity timer = { call_part_named("timer"), 0, service->has_budget };

	if (!service->count)
		return (struct activity){ 0 };
	if (service->has_budget) {
		child.ns = min_u64(on_children_ns(evidence, service), service->served_ns);
		timer.ns = service->part_ns[timer.part];
	} else {
		/* Only the profile shows it then, as where a sleep blocks an event loop. */
		timer.ns = members_named(&evidence->members, service->comm).paused_ns;
	}
	timer.ns = sat_sub(min_u64(timer.ns, service->served_ns),
			   possible_polls_ns(service, LEAST_POLL_NS));
	return child.ns > timer.ns ? child : timer;
}

struct finding find_sleep(const struct evidence *evidence)
{
	struct finding finding = { .options = TRY_PROFILE, .bar = BAR_REQUESTS };
	const struct service *service;

	vec_for_each(service, &evidence->services.all) {
		struct activity pause = pause_of(evidence, service);
		u64 whole_ns = pause.of_requests ? service->served_ns : evidence->timeframe_ns;

		if (pause.ns <= finding.ns || service->count < LEAST_REQUESTS ||
		    pause.ns < whole_ns / 2 || pause.ns / service->count < LEAST_PAUSE_NS)
			continue;
		finding.ns = pause.ns;
		finding.service = service;
		finding.lead = LEADS_AS_PEER;
	}
	return finding;
}
