// SPDX-License-Identifier: MIT
#include "diagnosis/sleep_rules.h"

#include "diagnosis/long_polls.h"

#define LEAST_SLEEP_NS (20 * NS_PER_MS) /* for each request */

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

struct activity own_sleep_of(const struct evidence *evidence, const struct service *service)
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
		timer.ns = members_named(&evidence->members, service->comm).timer_ns;
	}
	timer.ns = sat_sub(min_u64(timer.ns, service->served_ns), possible_polls_ns(service));
	return child.ns > timer.ns ? child : timer;
}

static u64 sleep_ns(const struct evidence *evidence, const struct service *service)
{
	struct activity sleep = own_sleep_of(evidence, service);
	u64 whole_ns = sleep.of_requests ? service->served_ns : evidence->timeframe_ns;

	return sleep.ns >= whole_ns / 2 ? sleep.ns : 0;
}

struct finding find_sleep(const struct evidence *evidence)
{
	return find_idle_requests(evidence, sleep_ns, LEAST_SLEEP_NS);
}
