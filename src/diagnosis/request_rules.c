// SPDX-License-Identifier: MIT
#include "diagnosis/request_rules.h"

#include "diagnosis/part_cause.h"

/* A part of the requests counts if it has both this share, and a length for each request. */
#define LEAST_PERCENT 30
#define LEAST_EFFECT_NS (100 * NS_PER_US)
#define LEAST_PEER_NS (5 * NS_PER_MS)
#define LEAST_QUEUED_NS (10 * NS_PER_MS) /* more than a jiffy, to which TCP's is known */
#define LEAST_IDLE_REQUESTS 5
#define LEAST_DROPPED_PERCENT 1 /* of the connections */
#define DROP_NS NS_PER_S	/* a client sends its SYN again after this long */

static bool is_large(u64 ns, u64 whole_ns)
{
	return percent_of(ns, whole_ns) >= LEAST_PERCENT;
}

static bool is_large_part(u64 ns, u64 whole_ns, u64 count, u64 least_ns)
{
	return count && is_large(ns, whole_ns) && ns / count >= least_ns;
}

/*
 * A worker that waits for a job looks just like a client of a slow database. Only a failure tells
 * them apart, or the end of a command, which shows that the wait held it up.
 */
static bool client_is_held_up(const struct evidence *evidence, const struct service *client)
{
	const struct record *calls = &client->peer.calls;
	struct member callers = members_named(&evidence->members, client->comm);
	u64 ns = client->peer.ns, unanswered = record_number(calls, F_unanswered);

	if (!is_large(ns, evidence->timeframe_ns))
		return false;
	if (evidence->is_of_command && callers.exited && !callers.running && !callers.killed)
		return true;
	if (is_large_part(record_number(calls, F_connect_ns), ns, record_number(calls, F_connects),
			  LEAST_PEER_NS))
		return true;
	/* A worker that ends leaves its last call unanswered. */
	return unanswered > (is_udp(calls) ? 0 : callers.exited + callers.killed) &&
	       (!record_number(calls, F_unanswered_ns) ||
		is_large(record_number(calls, F_unanswered_ns), ns));
}

/* Whether a large part of the service's requests, or of a client's time, is a wait for its peer. */
static bool waits_for_peer(const struct evidence *evidence, const struct service *service)
{
	if (!service->peer.ns)
		return false;
	if (service->is_client)
		return client_is_held_up(evidence, service);
	return service->peer.kind == WAIT_STALLED ||
	       is_large_part(service->peer.ns, service->served_ns, service->count, LEAST_PEER_NS);
}

struct activity activity_of(const struct evidence *evidence, const struct service *service)
{
	static const char *const idle_parts[] = { "poll", "io", "lock", "timer", "asleep" };
	u64 fitted_ns = service->peer.kind == WAIT_FITS ? service->peer.ns : 0;
	u64 part_ns[CALL_PARTS] = { 0 };
	struct member threads;
	enum call_part part;

	if (service->has_budget) {
		memcpy(part_ns, service->part_ns, sizeof(part_ns));
		/* A wait for a peer that only fits in the requests is in their idle sleep. */
		for (size_t i = 0; i < ARRAY_SIZE(idle_parts); i++)
			fitted_ns = take_off(part_ns, idle_parts[i], fitted_ns);
		part = largest_call_part(part_ns);
		return (struct activity){ part, min_u64(part_ns[part], service->served_ns), true };
	}
	threads = members_named(&evidence->members, service->comm);
	for (enum budget_item item = 0; item < ITEM_PEER; item++)
		part_ns[call_part_named(item_names[item])] += threads.budget.ns[item];
	part = largest_call_part(part_ns);
	if (!is_large(part_ns[part], service->count ? min_u64(service->ns, evidence->timeframe_ns) :
						      evidence->timeframe_ns))
		return (struct activity){ 0 };
	return (struct activity){ part, part_ns[part] };
}

const struct service *service_slowed_by(const struct evidence *evidence, const char *part, u64 *ns)
{
	const struct service *service, *most = NULL;

	*ns = 0;
	vec_for_each(service, &evidence->services.all) {
		u64 part_ns = min_u64(service->part_ns[call_part_named(part)], service->served_ns);

		if (service->has_budget && part_ns > *ns &&
		    is_large_part(part_ns, service->served_ns, service->count, LEAST_EFFECT_NS)) {
			most = service;
			*ns = part_ns;
		}
	}
	return most;
}

static bool path_has(const struct path *path, const struct service *service)
{
	for (size_t i = 0; i < path->count; i++)
		if (path->hops[i] == service)
			return true;
	return false;
}

static bool mostly_waits_for_peer(const struct evidence *evidence, const struct service *service)
{
	struct activity own = activity_of(evidence, service);

	return waits_for_peer(evidence, service) &&
	       (!own.of_requests || own.ns <= service->peer.ns);
}

/* The rest of a call is in the network, in the connect, or after the first byte of the reply. */
static bool explains_calls(const struct service *peer, const struct record *calls)
{
	u64 count = record_number(calls, F_count);
	u64 ns = record_number(calls, F_total_ns) + record_number(calls, F_transfer_ns) +
		 record_number(calls, F_connect_ns);

	return !peer->count || !count || is_large(peer->ns / peer->count, ns / count) ||
	       is_large(peer->ns, ns);
}

struct path path_from(const struct evidence *evidence, const struct service *service)
{
	struct path path = { { service }, 1 };

	while (service->peer.service) {
		const struct record *calls = &service->peer.calls;

		/* Services of one name are offered each other's calls, which is no real cycle. */
		if (service->peer.kind == WAIT_FITS && path_has(&path, service->peer.service) &&
		    !strcmp(service->comm, service->peer.service->comm))
			return path;
		service = service->peer.service;
		if (path.count == MAX_PATH_HOPS || path_has(&path, service))
			break;
		path.hops[path.count++] = service;
		path.ends_outside = !explains_calls(service, calls);
		if (path.ends_outside || !mostly_waits_for_peer(evidence, service))
			return path;
	}
	path.ends_at_peer = true;
	return path;
}

static unsigned int options_for_activity(const struct evidence *evidence,
					 const struct service *service)
{
	struct activity activity = activity_of(evidence, service);

	if (!activity.ns)
		return TRY_WAKERS | TRY_PROFILE;
	return cause_of_part(activity.part)->options;
}

/* The options that show more about the end of the path from @service. */
static unsigned int options_for_path(const struct evidence *evidence, const struct service *service)
{
	struct path path = path_from(evidence, service);
	const struct service *last = path.hops[path.count - 1];

	if (path.ends_outside)
		return TRY_WAKERS | TRY_PROFILE;
	if (!path.ends_at_peer)
		return options_for_activity(evidence, last);
	return (record_has(&last->peer.calls, F_peer_pid) ? TRY_DOWNSTREAM : 0) | TRY_PROFILE;
}

/* Returns the weight of the service's queue, or 0 if that is no cause. */
static u64 queue_ns(const struct evidence *evidence, const struct service *service)
{
	const struct record *requests = &service->requests;
	u64 dropped = record_number(requests, F_dropped), ns = 0;
	u64 connections = record_number(requests, F_connections);

	/* If most requests are quick, the others queued behind a stall, which has its own finding.
	 */
	if (is_large_part(service->queued_ns, service->ns, service->count, LEAST_QUEUED_NS) &&
	    !(evidence->stalls.count && record_number(requests, F_p50_ns) < LEAST_QUEUED_NS))
		ns = service->queued_ns;
	if (percent_of(dropped, connections) >= LEAST_DROPPED_PERCENT)
		ns += mul_div(dropped, DROP_NS, 1);
	if (service->count || !record_number(requests, F_backlog))
		return ns;
	/* The accept queue of a Unix socket does not show how long its connections have waited. */
	if (!record_number(requests, F_open_max_ns) && !connections)
		return evidence->timeframe_ns >= LEAST_STALL_NS ? ns + LEAST_STALL_NS : ns;
	return record_number(requests, F_open_max_ns) >= LEAST_STALL_NS ?
		       ns + record_number(requests, F_open_max_ns) :
		       ns;
}

struct finding find_queue(const struct evidence *evidence)
{
	struct finding finding = { .bar = BAR_REQUESTS };
	const struct service *service;

	vec_for_each(service, &evidence->services.all) {
		u64 ns = service->is_client ? 0 : queue_ns(evidence, service);

		if (ns <= finding.ns)
			continue;
		finding.ns = ns;
		finding.service = service;
	}
	service = finding.service;
	if (!service)
		return finding;
	finding.options = mostly_waits_for_peer(evidence, service) ?
				  options_for_path(evidence, service) :
				  options_for_activity(evidence, service);
	/* If no request ends, the cause of that says more than the queue does. */
	finding.lead = service->count && finding.ns >= service->served_ns ? LEADS_AS_QUEUE : 0;
	return finding;
}

static bool is_awaited(const struct evidence *evidence, const struct service *service)
{
	const struct service *caller;

	vec_for_each(caller, &evidence->services.all)
		if (caller->peer.service == service && waits_for_peer(evidence, caller))
			return true;
	return false;
}

/* One finding tells a whole path, so it starts from a service for which no other waits. */
struct finding find_peer(const struct evidence *evidence)
{
	struct finding finding = { .bar = BAR_REQUESTS };
	const struct service *service;
	bool has_origin = false;

	vec_for_each(service, &evidence->services.all) {
		bool is_origin;

		if (!waits_for_peer(evidence, service))
			continue;
		is_origin = !is_awaited(evidence, service);
		if (is_origin == has_origin ? service->peer.ns <= finding.ns : has_origin)
			continue;
		has_origin = is_origin;
		finding.ns = service->peer.ns;
		finding.service = service;
	}
	service = finding.service;
	if (!service)
		return finding;
	finding.options = options_for_path(evidence, service);
	if (evidence->follows_peers)
		finding.lead = LEADS_AS_PATH;
	else if (!service->is_client && mostly_waits_for_peer(evidence, service))
		finding.lead = LEADS_AS_PEER;
	return finding;
}

struct finding find_idle_requests(const struct evidence *evidence,
				  u64 (*wait_ns)(const struct evidence *, const struct service *),
				  u64 least_ns)
{
	struct finding finding = { .options = TRY_PROFILE, .bar = BAR_REQUESTS };
	const struct service *service;

	vec_for_each(service, &evidence->services.all) {
		u64 ns = service->count < LEAST_IDLE_REQUESTS ? 0 : wait_ns(evidence, service);

		if (ns <= finding.ns || ns / service->count < least_ns)
			continue;
		finding.ns = ns;
		finding.service = service;
		finding.lead = LEADS_AS_PEER;
	}
	return finding;
}
