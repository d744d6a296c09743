// SPDX-License-Identifier: MIT
#include "diagnosis/request_wording.h"

#include "diagnosis/rules.h"
#include "diagnosis/sleep_rules.h"
#include "records/labels.h"
#include "util/text.h"

static void say_request_time(const struct draft *draft, const struct service *service)
{
	say(draft, service->count == 1 ? "%s's one request" : "%s's requests", service->comm);
	if (service->count < record_number(&service->requests, F_count))
		say(draft, " of under %s", LENGTH(service->longest_ns));
	say(draft, " took %s%s", LENGTH(mul_div(service->ns, 1, service->count)),
	    service->count == 1 ? "" : " on average");
}

void say_peer_name(const struct draft *draft, const struct record *calls)
{
	if (record_has(calls, F_peer_comm)) {
		say(draft, "%s", record_text(calls, F_peer_comm));
		if (record_has(calls, F_peer_pid))
			say(draft, "[%llu]", record_number(calls, F_peer_pid));
		say(draft, " at ");
	}
	say(draft, "%s", record_text(calls, F_address));
}

void say_part(const struct draft *draft, enum call_part part)
{
	say(draft, "%s%s%s", part >= CALL_PART_ASLEEP ? "asleep" : "",
	    part > CALL_PART_ASLEEP ? " " : "", call_part_specs[part].phrase);
}

void say_share_of_requests(const struct draft *draft, const struct service *service, u64 ns,
			   const char *bound)
{
	say_request_time(draft, service);
	if (service->queued_ns > service->ns / 10)
		say(draft, ", %s of it after the queue",
		    LENGTH(mul_div(service->served_ns, 1, service->count)));
	say(draft, ", and %s%.0f%% of that was spent ", bound,
	    percent_of(ns,
		       service->queued_ns > service->ns / 10 ? service->served_ns : service->ns));
}

void say_request_summary(const struct draft *draft, const struct service *service)
{
	enum call_part part = largest_call_part(service->part_ns);
	u64 ns = min_u64(service->part_ns[part], service->served_ns);

	if (is_mostly_peer(service)) {
		say_share_of_requests(draft, service, service->peer.ns,
				      service->peer.kind == WAIT_FITS ? "up to " : "");
		say(draft, "waiting for ");
		say_peer_name(draft, &service->peer.calls);
	} else if (service->has_budget && ns > service->served_ns / 2) {
		say_share_of_requests(draft, service, ns, "");
		say_part(draft, part);
	} else {
		say_request_time(draft, service);
	}
	say(draft, ".");
}

void say_effect_on_requests(const struct draft *draft, const char *part)
{
	u64 ns;
	const struct service *service = service_slowed_by(draft->evidence, part, &ns);

	if (!service)
		return;
	say(draft, " ");
	say_share_of_requests(draft, service, ns, "");
	say_part(draft, call_part_named(part));
	say(draft, ".");
}

void say_sleep(const struct draft *draft)
{
	const struct service *service = draft->finding->service;
	struct activity sleep = own_sleep_of(draft->evidence, service);
	struct suspect code = find_suspect(
		draft->evidence, draft->finding,
		sleep.part == call_part_named("timer") ? ITEM_IDLE : ITEM_IO, CLUE_REQUEST_CODE);
	char name[FUNCTION_LENGTH + 1];

	if (sleep.of_requests)
		say_share_of_requests(draft, service, sleep.ns, "");
	else
		say(draft, "With a request open, %s's threads spent %s ", service->comm,
		    draft->weight);
	say_part(draft, sleep.part);
	say(draft, ".");
	if (code.name)
		say(draft, " %.0f%% of that was under the function %s.", code.percent,
		    shorten_function(name, FUNCTION_LENGTH, code.name));
}

/* By Little's law, the requests' time in a queue gives its mean length. */
static bool queued_to_be_accepted(const struct draft *draft, const struct service *service)
{
	u64 backlog = record_number(&service->requests, F_backlog_max);

	return backlog && record_number(&service->requests, F_connections) >= service->count / 2 &&
	       backlog >= mul_div(service->queued_ns, 1, draft->evidence->timeframe_ns) / 2;
}

void say_queue(const struct draft *draft)
{
	const struct service *service = draft->finding->service;
	const struct record *requests = &service->requests;
	const char *address = record_text(requests, F_address);
	u64 dropped = record_number(requests, F_dropped);
	u64 backlog = record_number(requests, F_backlog_max);

	if (service->count && service->queued_ns < service->ns / 10) {
		say_request_time(draft, service);
		say(draft, " at %s.", address);
	} else if (service->count) {
		say_request_time(draft, service);
		say(draft, ", and %.0f%% of that was spent ",
		    percent_of(service->queued_ns, service->ns));
		if (queued_to_be_accepted(draft, service))
			say(draft, "in the accept queue of %s, which held up to %llu connection%s",
			    address, backlog, plural(backlog, "s"));
		else
			say(draft, "queued at %s before it read them", address);
		if (service->served_ns >= draft->evidence->timeframe_ns / 2)
			say(draft, ": its workers were busy with other requests");
		say(draft, ".");
	} else {
		say(draft,
		    "%s answered no request at %s, and its accept queue held up to %llu connection%s.",
		    service->comm, address, backlog, plural(backlog, "s"));
	}
	if (dropped)
		say(draft, " The accept queue was full, and dropped %llu attempt%s to connect.",
		    dropped, plural(dropped, "s"));
}

static void say_failures(const struct draft *draft, const struct peer_wait *wait)
{
	const struct record *calls = &wait->calls;
	u64 unanswered = record_number(calls, F_unanswered);
	u64 connects = record_number(calls, F_connects);
	u64 connect_ns = record_number(calls, F_connect_ns);
	u64 count = record_number(calls, F_count),
	    transfer_ns = record_number(calls, F_transfer_ns);

	if (unanswered)
		say(draft, " %llu call%s to it got no answer.", unanswered,
		    plural(unanswered, "s"));
	if (connects && connect_ns >= wait->ns / 2)
		say(draft, " A connect took %s on average.", LENGTH(connect_ns / connects));
	if (count && transfer_ns >= wait->ns / 2)
		say(draft, " A reply took %s from its first byte to its last.",
		    LENGTH(transfer_ns / count));
}

static void say_standstill(const struct draft *draft, const struct service *service)
{
	const struct record *calls = &service->peer.calls;
	u64 open = record_number(calls, F_open);
	const char *answered = !service->count	   ? "no request" :
			       service->is_stalled ? "less than half of its requests" :
						     "only some of its requests";

	say(draft, "%s answered %s at %s while it waited for ", service->comm, answered,
	    record_text(&service->requests, F_address));
	say_peer_name(draft, calls);
	say(draft, ".");
	if (open)
		say(draft, " %llu call%s to it had been open for up to %s.", open,
		    plural(open, "s"), LENGTH(record_number(calls, F_open_max_ns)));
}

static void say_wait(const struct draft *draft, const struct service *service)
{
	const struct peer_wait *wait = &service->peer;

	if (wait->kind == WAIT_STALLED) {
		say_standstill(draft, service);
	} else if (wait->kind == WAIT_OF_CLIENT) {
		say(draft, "%s's threads waited %s for ", service->comm, LENGTH(wait->ns));
		say_peer_name(draft, &wait->calls);
		say(draft, ", in a run of %s.", LENGTH(draft->evidence->timeframe_ns));
	} else {
		say_share_of_requests(draft, service, wait->ns,
				      wait->kind == WAIT_FITS ? "up to " : "");
		say(draft, "waiting for ");
		say_peer_name(draft, &wait->calls);
		say(draft, ".");
	}
	say_failures(draft, wait);
}

/* Ends the sentence of a path with what its last service does. */
static void say_activity(const struct draft *draft, const struct service *caller,
			 const struct service *service)
{
	bool answers = service->count || record_number(&caller->peer.calls, F_count);
	struct activity activity = activity_of(draft->evidence, service);
	struct member threads = members_named(&draft->evidence->members, service->comm);

	if (activity.ns && activity.part == CALL_PART_RUNNING) {
		say(draft, ", which runs");
	} else if (activity.ns) {
		say(draft, ", which is ");
		say_part(draft, activity.part);
	} else if (!answers) {
		say(draft, ", which does not answer");
	} else if (budget_busy_ns(&threads.budget) < draft->evidence->timeframe_ns / 2) {
		say(draft, ", which is mostly idle");
	}
	say(draft, ".");
	if (!service->count)
		return;
	say(draft, " ");
	if (activity.ns && activity.of_requests) {
		say_share_of_requests(draft, service, activity.ns, "");
		say_part(draft, activity.part);
	} else {
		say_request_time(draft, service);
	}
	say(draft, ".");
}

void say_peer(const struct draft *draft)
{
	struct path path = path_from(draft->evidence, draft->finding->service);
	const struct service *last = path.hops[path.count - 1];

	say_wait(draft, path.hops[0]);
	if (path.count == 1)
		return;
	say(draft, " %s", path.hops[0]->comm);
	for (size_t i = 1; i < path.count; i++) {
		say(draft, "%s waits for ", i > 1 ? ", which" : "");
		/* The first sentence has given the first peer in full. */
		if (i > 1 && i == path.count - 1 && !path.ends_at_peer)
			say_peer_name(draft, &path.hops[i - 1]->peer.calls);
		else
			say(draft, "%s", path.hops[i]->comm);
	}
	if (path.ends_outside) {
		say(draft, ", which takes only %s from a request to the start of its reply.",
		    LENGTH(mul_div(last->ns, 1, last->count)));
		return;
	}
	if (!path.ends_at_peer) {
		say_activity(draft, path.hops[path.count - 2], last);
		return;
	}
	say(draft, ", which waits for ");
	say_peer_name(draft, &last->peer.calls);
	say(draft, ".");
	say_failures(draft, &last->peer);
}
