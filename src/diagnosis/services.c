// SPDX-License-Identifier: MIT
#include "diagnosis/services.h"

#include "diagnosis/long_polls.h"
#include "diagnosis/peer_time.h"

#define COVERED_PERCENT 90 /* of a service's time, for its `request_budget` to stand for it */

int services_add(struct services *services, const struct record *record)
{
	if (record_is(record, T_request))
		services->request_type = record->type;
	else if (record_is(record, T_request_budget))
		services->budget_type = record->type;
	else if (record_is(record, T_peer))
		services->peer_type = record->type;
	else
		return 0;
	return aggregator_add(&services->records, record);
}

/*
 * A request that was read before the run has neither a budget nor a time in the queue. If those can
 * be all that lack a budget, this takes them to have queued as long as the others did, and returns
 * true. The budget is of @seen requests, which took @total_ns.
 */
static bool allow_for_earlier(struct service *service, u64 seen, u64 total_ns, u64 timeframe_ns)
{
	u64 unseen = sat_sub(service->count, seen), ns;

	if (unseen > seen / 2 || unseen > mul_div(service->served_ns, 1, timeframe_ns) + 1)
		return false;
	ns = min_u64(mul_div(service->queued_ns, unseen, seen),
		     sat_sub(service->served_ns, total_ns));
	service->queued_ns += ns;
	service->served_ns -= ns;
	return total_ns >= service->served_ns - service->served_ns / 3;
}

/*
 * A thread that is idle during a request waits for something that the budget cannot name, unless
 * that is a timer or a child. It may be a peer that another thread calls, or the rest of a reply.
 */
static void read_budget(struct service *service, const struct record *budget, u64 timeframe_ns)
{
	u64 total_ns = record_number(budget, F_total_ns),
	    idle_ns = record_number(budget, F_idle_ns);
	u64 peer_ns = record_number(budget, F_peer_ns), copy_ns[CALL_PARTS];
	/* A thread waits idly for the rest of an upload, which is the client's time. */
	u64 upload_ns = min_u64(record_number(&service->requests, F_upload_ns), idle_ns);

	call_parts_of(budget, service->part_ns);
	service->part_ns[CALL_PART_PEER] = 0;
	upload_ns -=
		take_off(service->part_ns, "poll", take_off(service->part_ns, "io", upload_ns));
	total_ns = sat_sub(total_ns, upload_ns);
	idle_ns = sat_sub(idle_ns, upload_ns);
	service->has_budget = allow_for_earlier(service, record_number(budget, F_requests),
						total_ns, timeframe_ns);
	memcpy(copy_ns, service->part_ns, sizeof(copy_ns));
	idle_ns = take_off(copy_ns, "child", take_off(copy_ns, "timer", idle_ns));
	service->has_budget |= percent_of(total_ns, service->served_ns) >= COVERED_PERCENT;
	service->slept_on_peers_ns = peer_ns;
	service->unexplained_ns = min_u64(sat_sub(service->served_ns, total_ns) + idle_ns + peer_ns,
					  service->served_ns);
}

static void read_requests(struct service *service, const struct services *services,
			  u64 timeframe_ns)
{
	const struct record *requests = &service->requests;
	u64 unanswered = record_number(requests, F_unanswered);
	struct record budget;

	service->comm = record_text(requests, F_comm);
	service->count = record_number(requests, F_count);
	service->ns =
		sat_sub(record_number(requests, F_total_ns), record_number(requests, F_upload_ns));
	service->queued_ns = min_u64(record_number(requests, F_queued_ns), service->ns);
	service->served_ns = service->unexplained_ns = service->ns - service->queued_ns;
	service->longest_ns = UINT64_MAX;
	/* An idle connection of HTTP/2 or WebSocket looks open, so clients must also be trying. */
	service->is_stalled =
		unanswered > service->count ||
		(!service->count && record_number(requests, F_open) &&
		 (record_number(requests, F_connections) || record_number(requests, F_backlog) ||
		  record_number(requests, F_dropped)));
	if (services->budget_type) {
		budget = record_as(services->budget_type, requests);
		if (aggregator_find(&services->records, &budget))
			read_budget(service, &budget, timeframe_ns);
	}
	leave_out_long_polls(service);
}

static void add_up_callers(const struct services *services, struct service *service)
{
	const struct service *other;

	vec_for_each(other, &services->all) {
		if (strcmp(other->comm, service->comm) != 0)
			continue;
		service->callers.slept_ns += other->slept_on_peers_ns;
		service->callers.lack_budget |= other->count && !other->has_budget;
	}
}

static const struct service *service_called(const struct services *services,
					    const struct record *calls)
{
	const struct service *service;

	vec_for_each(service, &services->all) {
		if (!service->is_client && record_has(calls, F_peer_pid) &&
		    record_number(&service->requests, F_pid) == record_number(calls, F_peer_pid) &&
		    !strcmp(record_text(&service->requests, F_address),
			    record_text(calls, F_peer_address)))
			return service;
	}
	return NULL;
}

static void keep_longer(struct service *service, const struct peer_wait *wait)
{
	if (wait->ns > service->peer.ns)
		service->peer = *wait;
}

/* Offers the calls of one `peer` record to each service of the caller's name. */
static int add_calls(struct services *services, const struct record *calls, u64 timeframe_ns)
{
	struct peer_wait wait = { .calls = *calls, .service = service_called(services, calls) };
	const char *comm = record_text(calls, F_comm);
	struct service *service, *client = NULL;
	bool has_requests = false;

	vec_for_each(service, &services->all) {
		if (strcmp(service->comm, comm) != 0 || service == wait.service)
			continue;
		if (service->is_client) {
			client = service;
			continue;
		}
		wait.ns = peer_time(service, calls, timeframe_ns, &wait.kind);
		keep_longer(service, &wait);
		has_requests |= service->count || wait.ns;
	}
	if (has_requests)
		return 0;
	client = client ? client : vec_push_new(&services->all, sizeof(*client));
	if (!client)
		return -ENOMEM;
	client->comm = comm;
	client->is_client = true;
	wait.ns = record_number(calls, F_waited_ns);
	wait.kind = WAIT_OF_CLIENT;
	keep_longer(client, &wait);
	return 0;
}

int services_settle(struct services *services, u64 timeframe_ns)
{
	const struct aggregator *records = &services->records;
	struct service *service;
	struct record record;

	for (size_t cursor = 0;
	     aggregator_next(records, services->request_type, &cursor, &record);) {
		service = vec_push_new(&services->all, sizeof(*service));
		if (!service)
			return -ENOMEM;
		service->requests = record;
		read_requests(service, services, timeframe_ns);
	}
	vec_for_each(service, &services->all)
		add_up_callers(services, service);
	for (size_t cursor = 0; aggregator_next(records, services->peer_type, &cursor, &record);) {
		/* The row for the peers that did not fit has no caller. */
		if (record_has(&record, F_comm) && add_calls(services, &record, timeframe_ns))
			return -ENOMEM;
	}
	return 0;
}

void services_clear(struct services *services)
{
	vec_clear(&services->all, free);
	aggregator_clear(&services->records);
}
