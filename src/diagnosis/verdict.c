// SPDX-License-Identifier: MIT
#include "diagnosis/verdict.h"

#include "diagnosis/next.h"
#include "diagnosis/request_wording.h"
#include "records/framing.h"
#include "util/duration.h"
#include "util/text.h"

/* For a hint, the waits must add up to this, and to a twentieth of the run. */
#define LONG_WAIT_NS (100 * NS_PER_MS)
#define LONG_WAIT_PARTS 20

/* For each figure that a run can lack, the causes that only it shows. */
static const struct {
	enum type_id type;
	enum field_id field;
	const char *causes;
} blind_spots[] = {
	{ T_sleep, F_idle_ns, "locks or I/O that do not hang" },
	{ T_budget, F_user_ns, "busy code, page faults" },
	{ T_budget, F_throttled_ns, "CPU quotas" },
	{ T_budget, F_steal_ns, "stolen time" },
	{ T_cpu, F_softirq_ns, "interrupts, spawns" },
};

#define UNSEEN_SIZE 512 /* room for all of those causes */

#define CLIENT_PARTS 10 /* a client's wait is worth a remark if it is a tenth of the run */

/* Says how long the requests of the busiest service took. */
static void remark_on_requests(const struct presenter_context *context)
{
	const struct verdict *verdict = context->state;
	const struct service *service, *most = NULL;
	char text[FINDING_SIZE] = "";

	vec_for_each(service, &verdict->services.all)
		if (service->count && (!most || service->ns > most->ns))
			most = service;
	if (!most)
		return;
	say_request_summary(&(struct draft){ .text = text }, most);
	put_remark(context, "%s", text);
}

/* An event loop that hung before the run looks just like one whose connections are idle. */
static void remark_on_open_requests(const struct presenter_context *context)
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

static int remark_on_client(const struct presenter_context *context, const struct service *client,
			    const struct record *start, u64 run_ns)
{
	bool is_local = record_has(&client->peer.calls, F_peer_pid);
	struct finding wait = { .options = (is_local ? TRY_DOWNSTREAM : 0) | TRY_PROFILE };
	char text[FINDING_SIZE] = "", *next;
	struct draft draft = { .text = text };

	if (next_command(&next, &wait, start, false))
		return -ENOMEM;
	say(&draft, "%s waited for ", client->comm);
	say_peer_name(&draft, &client->peer.calls);
	if (client->peer.ns > run_ns + run_ns / CLIENT_PARTS)
		say(&draft, " with %.1f threads on average.",
		    percent_of(client->peer.ns, run_ns) / 100);
	else
		say(&draft, " for %.0f%% of the run.",
		    percent_of(min_u64(client->peer.ns, run_ns), run_ns));
	put_remark(context, "%s If that is not a wait for jobs, the peer is slow%s%s", text,
		   next ? ", and this shows more: " : ".", next ? next : "");
	free(next);
	return 0;
}

static int say_verdict(const struct presenter_context *context, const struct record *end)
{
	struct verdict *verdict = context->state;
	u64 run_ns = record_number(end, F_span_ns);
	struct record start = { &start_type };
	const struct service *client;
	bool on_bpf = !strcmp(verdict->backend, "bpf"), ran = record_number(end, F_oncpu_ns);
	char unseen[UNSEEN_SIZE] = "", *at = unseen;

	if (services_settle(&verdict->services, run_ns))
		return -ENOMEM;
	aggregator_find(&verdict->start, &start);
	client = verdict->found ? NULL : waiting_client(verdict, run_ns);
	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (verdict->blind_spots & 1U << i)
			at = stpcpy(stpcpy(at, at == unseen ? "" : ", "), blind_spots[i].causes);
	if (!verdict->found && !ran)
		put_remark(context, "Nothing ran.%s",
			   verdict->has_sleepers ?
				   " If there was work to do, see who is asleep, below." :
				   "");
	else if (!verdict->found && (on_bpf || !*unseen))
		put_remark(context, "No cause of slowness stands out in these figures.");
	if (!verdict->found) {
		remark_on_requests(context);
		remark_on_open_requests(context);
	}
	if (client && remark_on_client(context, client, &start, run_ns))
		return -ENOMEM;
	if (*unseen && !(on_bpf && (verdict->found || !ran)))
		put_remark(context, "%s %s back end cannot see these causes: %s.",
			   on_bpf ? "On this kernel, the" : "The", verdict->backend, unseen);
	if (!verdict->found && record_lists(&start, F_unmeasured, "requests"))
		put_remark(
			context,
			"This run did not measure requests, so it cannot see waits for peers or in queues.");
	if (!verdict->found && end_is_rebuilt(end))
		put_remark(context,
			   "This report has no list of sleepers, so it cannot show hung threads.");
	return 0;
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

int hint_at_long_waits(const struct presenter_context *context, const struct record *record)
{
	struct verdict *verdict = context->state;
	char length[DURATION_SIZE];

	if (record_is(record, T_start))
		verdict->needs_no_hint = record_lists(record, F_views, "blame") ||
					 record_lists(record, F_views, "budget");
	if (record_is(record, T_process))
		verdict->wait_ns += record_number(record, F_wait_ns);
	if (!record_is(record, T_end) || verdict->needs_no_hint ||
	    verdict->wait_ns <
		    max_u64(LONG_WAIT_NS, record_number(record, F_span_ns) / LONG_WAIT_PARTS))
		return 0;
	put_remark(context, "Waiting for a CPU took %s; --blame shows who held it.",
		   duration_format(length, verdict->wait_ns));
	return 0;
}
