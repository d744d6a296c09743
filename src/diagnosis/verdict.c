// SPDX-License-Identifier: MIT
#include "diagnosis/verdict.h"

#include "diagnosis/next.h"
#include "diagnosis/request_wording.h"
#include "records/framing.h"
#include "util/duration.h"
#include "util/text.h"

/* For each figure that a run can lack, the causes that only it shows. */
static const struct {
	enum type_id type;
	enum field_id field;
	const char *causes;
} blind_spots[] = {
	{ T_sleep, F_idle_ns, "locks or I/O that do not hang, memory, stalls" },
	{ T_budget, F_user_ns, "busy code, page faults" },
	{ T_budget, F_throttled_ns, "CPU quotas" },
	{ T_budget, F_steal_ns, "stolen time" },
	{ T_cpu, F_softirq_ns, "interrupts, spawns" },
};

#define BLIND_TO_QUOTAS (1U << 2)
#define UNSEEN_SIZE 512 /* room for all of those causes */

#define CLIENT_PARTS 10 /* a client's wait is worth a remark if it is a tenth of the run */

/* Says how long the requests of the busiest service took. Returns whether it named a peer. */
static bool remark_on_requests(const struct presenter_context *context)
{
	const struct verdict *verdict = context->state;
	const struct service *service, *most = NULL;
	char text[FINDING_SIZE] = "";

	vec_for_each(service, &verdict->services.all)
		if (service->count && (!most || service->ns > most->ns))
			most = service;
	if (!most)
		return false;
	say_request_summary(&(struct draft){ .text = text }, most);
	put_remark(context, "%s", text);
	return is_mostly_peer(most);
}

/*
 * An event loop that hung before the run looks just like one whose connections are idle. Returns
 * whether there is such a service.
 */
static bool remark_on_open_requests(const struct presenter_context *context)
{
	const struct verdict *verdict = context->state;
	const struct service *service, *most = NULL;
	u64 most_ns = LEAST_STALL_NS;

	vec_for_each(service, &verdict->services.all) {
		if (service->is_client || service->count ||
		    record_number(&service->requests, F_open_max_ns) < most_ns)
			continue;
		most = service;
		most_ns = record_number(&service->requests, F_open_max_ns);
	}
	if (most)
		put_remark(
			context,
			"%s answered no request at %s, and has had %llu open for up to %s. If they are not long polls or idle streams, it is stalled: see its open calls to peers.",
			most->comm, record_text(&most->requests, F_address),
			record_number(&most->requests, F_open), LENGTH(most_ns));
	return most;
}

/* The client that waited longest for a peer, or NULL if none waited long. */
static const struct service *waiting_client(const struct verdict *verdict, u64 run_ns)
{
	const struct service *service, *most = NULL;

	vec_for_each(service, &verdict->services.all)
		if (service->is_client &&
		    service->peer.ns > (most ? most->peer.ns : run_ns / CLIENT_PARTS))
			most = service;
	return most;
}

static void remark_on_client(const struct presenter_context *context, const struct service *client,
			     u64 run_ns)
{
	char text[FINDING_SIZE] = "";
	struct draft draft = { .text = text };

	say(&draft, "%s waited for ", client->comm);
	say_peer_name(&draft, &client->peer.calls);
	if (client->peer.ns > run_ns + run_ns / CLIENT_PARTS)
		say(&draft, " with %.1f threads on average.",
		    percent_of(client->peer.ns, run_ns) / 100);
	else
		say(&draft, " for %.0f%% of the run.",
		    percent_of(min_u64(client->peer.ns, run_ns), run_ns));
	put_remark(context, "%s If that is not a wait for jobs, the peer is slow.", text);
}

static void remark_on_blind_spots(const struct presenter_context *context)
{
	const struct verdict *verdict = context->state;
	char unseen[UNSEEN_SIZE] = "", *at = unseen;

	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (verdict->blind_spots & 1U << i)
			at = stpcpy(stpcpy(at, at == unseen ? "" : ", "), blind_spots[i].causes);
	if (*unseen)
		put_remark(context, "%s %s back end cannot see these causes: %s.",
			   strcmp(verdict->backend, "bpf") ? "The" : "On this kernel, the",
			   verdict->backend, unseen);
}

/* Returns whether the run has missed some waits for peers or in queues. */
static bool remark_on_unseen_requests(const struct presenter_context *context,
				      const struct record *start, const struct record *end)
{
	if (record_lists(start, F_unmeasured, "requests") ||
	    !record_lists(start, F_views, "request"))
		put_remark(
			context,
			"This run did not measure requests, so it cannot see waits for peers or in queues.");
	else if (was_lost_as(end, "addresses") || was_lost_as(end, "sockets"))
		put_remark(
			context,
			"The target has more sockets or peers than procstat follows, so a wait for one may be missing.");
	else
		return false;
	return true;
}

/* Ends the summary of a run that has no finding: what that rules out, and what to try. */
static int conclude(const struct presenter_context *context, const struct record *start, bool ran,
		    const struct service *client, bool doubts_peers, bool sees_hung)
{
	static const struct field fields[] = { { F_text, FIELD_TEXT }, { F_next, FIELD_TEXT } };
	static const struct record_type type = RECORD_TYPE(T_row, fields);
	const struct verdict *verdict = context->state;
	bool has_local_peer = client && record_has(&client->peer.calls, F_peer_pid);
	unsigned int options = untried_options(
		TRY_WAKERS | TRY_PROFILE | (has_local_peer ? TRY_DOWNSTREAM : 0), start);
	char text[FINDING_SIZE] = "", *next = next_command(options, start);
	struct draft draft = { .text = text };

	if (!next)
		return -ENOMEM;
	if (!ran)
		say(&draft, "Nothing ran.%s",
		    verdict->has_sleepers ? " If there was work to do, see who is asleep, above." :
					    "");
	else if (!strcmp(verdict->backend, "bpf") || !verdict->blind_spots)
		say(&draft, "No cause of slowness stands out. Ruled out: %s%s.",
		    verdict->blind_spots & BLIND_TO_QUOTAS ?
			    "CPUs, memory, mutexes, the disk, the kernel" :
			    "CPUs, limits, memory, mutexes, the disk, the kernel",
		    doubts_peers ? "" : ", queues and peers");
	else
		say(&draft, "Ruled out: waits for a CPU%s.", sees_hung ? ", and hung threads" : "");
	if (ran && !options)
		say(&draft,
		    " If the target was slow, it waited in a way that looks idle, as on a runtime's own lock: --top 0 shows those sleeps.");
	sink_put(context->sink,
		 &(struct record){ &type, .values = { value_text(text),
						      value_text(options ? next : NULL) } });
	free(next);
	return 0;
}

static int say_verdict_on_groups(const struct presenter_context *context, bool on_bpf)
{
	const struct verdict *verdict = context->state;

	if (!on_bpf)
		put_remark(
			context,
			"The %s back end sees only waits for a CPU, and not those for a disk, for memory or in a queue.",
			verdict->backend);
	if (!verdict->found)
		put_remark(
			context,
			"No group lost much time to %s. To look inside one, give its cgroup or its name.",
			on_bpf ? "the CPUs, a disk, memory, a limit or a queue" : "the CPUs");
	return 0;
}

static int say_verdict(const struct presenter_context *context, const struct record *end)
{
	struct verdict *verdict = context->state;
	bool on_bpf = !strcmp(verdict->backend, "bpf"), ran = record_number(end, F_oncpu_ns);
	u64 run_ns = record_number(end, F_span_ns);
	struct record start = { &start_type };
	const struct service *client;
	bool doubts_peers;

	aggregator_find(&verdict->start, &start);
	if (run_has_groups(&start))
		return say_verdict_on_groups(context, on_bpf);
	if (!on_bpf || (ran && !verdict->found))
		remark_on_blind_spots(context);
	if (verdict->found)
		return 0;
	if (services_settle(&verdict->services, run_ns))
		return -ENOMEM;
	client = waiting_client(verdict, run_ns);
	doubts_peers = remark_on_requests(context) || client;
	doubts_peers |= remark_on_open_requests(context);
	if (client)
		remark_on_client(context, client, run_ns);
	doubts_peers |= remark_on_unseen_requests(context, &start, end);
	if (end_is_rebuilt(end))
		put_remark(context,
			   "This report has no list of sleepers, so it cannot show hung threads.");
	return conclude(context, &start, ran, client, doubts_peers, !end_is_rebuilt(end));
}

int present_verdict(const struct presenter_context *context, const struct record *record)
{
	struct verdict *verdict = context->state;

	if (record_is(record, T_start))
		text_format(verdict->backend, sizeof(verdict->backend), "%s",
			    record_text(record, F_backend));
	if (record_is(record, T_start) && aggregator_add(&verdict->start, record))
		return -ENOMEM;
	if (record->timeframe.scope == SCOPE_TOTAL && services_add(&verdict->services, record))
		return -ENOMEM;
	verdict->found |= record_is(record, T_finding);
	verdict->has_budget |= record_is(record, T_budget);
	verdict->has_sleepers |= record_is(record, T_blocked);
	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (record_is(record, blind_spots[i].type) &&
		    record->timeframe.scope == SCOPE_TOTAL &&
		    !record_has(record, blind_spots[i].field))
			verdict->blind_spots |= 1U << i;
	if (record_is(record, T_end) && verdict->has_budget)
		return say_verdict(context, record);
	return 0;
}

void release_verdict(void *state)
{
	struct verdict *verdict = state;

	aggregator_clear(&verdict->start);
	services_clear(&verdict->services);
}
