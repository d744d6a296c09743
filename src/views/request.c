// SPDX-License-Identifier: MIT
/*
 * The `request` record: the requests to one address that the target listens on. The
 * `request_budget` record: where the time went in those that one thread served alone.
 */
#include "records/aggregator.h"
#include "stats/call_class.h"
#include "views/endpoints.h"
#include "views/request_tables.h"

static void put_budget(const struct view_context *context, const struct span_sums *sums,
		       const struct record *request)
{
	struct record record = record_as(&request_budget_type, request);
	struct sleep_room room;
	u64 sleep_ns = 0;

	for (enum sleep_reason reason = SLEEP_UNKNOWN + 1; reason < SLEEP_REASONS; reason++)
		sleep_ns += sums->spent[SPENT_ASLEEP + reason];
	record.timeframe = request->timeframe;
	record_set(&record, F_requests, sums->calls);
	record_set(&record, F_total_ns, sums->total_ns);
	record_set(&record, F_oncpu_ns, sums->oncpu_ns);
	record_set(&record, F_wait_ns, sat_sub(sums->total_ns, sums->oncpu_ns + sleep_ns));
	record_set(&record, F_throttled_ns,
		   value_if(context->ledger->has_quotas, sums->spent[SPENT_THROTTLED]));
	record_set(&record, F_sleep_ns, sleep_ns);
	record_set(&record, F_peer_ns, sums->spent[SPENT_PEER]);
	record_set(&record, F_idle_ns, sums->spent[SPENT_IDLE]);
	record_set(&record, F_sleeps, sleeps_by_reason(sums->spent + SPENT_ASLEEP, &room));
	context->sink->put(context->sink, &record);
}

static void put_request(const struct view_context *context, const struct endpoint_row *row,
			struct record *record)
{
	record_set(record, F_pid, value_id(row->named->listener.pid));
	record_set(record, F_queued_ns, distribution_sums(&row->lengths).oncpu_ns);
	record_set(record, F_connections, row->sums[ENDPOINT_CONNECTIONS]);
	record_set(record, F_backlog, row->gauges.backlog);
	record_set(record, F_backlog_max, row->gauges.backlog_max);
	record_set(record, F_dropped,
		   value_if(row->named->protocol != PROTOCOL_UNIX, row->sums[ENDPOINT_DROPPED]));
	if (row->named->group)
		record_set(record, F_group, row->named->group->name);
	context->sink->put(context->sink, record);
	if (row->budgets.calls || row->budgets.total_ns)
		put_budget(context, &row->budgets, record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	return put_endpoint_rows(context, timeframe, SIDE_SERVER, &request_type, put_request);
}

// clang-format off
const struct view request_view = {
	.name = "request",
	.loss = { "sockets", "sends and receives on sockets that found no room in the table" },
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &request_type, &request_budget_type },
	.presenter = { sizeof(struct aggregator), present_requests, aggregator_clear },
	.layouts = request_layouts,
	.metrics = LIST_OF(metric,
		{ "request_duration_seconds", T_request, F_buckets,
		  "Requests, from their arrival to the first byte of the reply.", { ADDRESS_LABELS } },
		{ "request_queued_seconds_total", T_request, F_queued_ns,
		  "The part of requests before the target first read them.", { ADDRESS_LABELS } },
		{ "requests_unanswered_total", T_request, F_unanswered,
		  "Requests that ended with no reply.", { ADDRESS_LABELS } },
		{ "requests_open", T_request, F_open,
		  "Requests that have no reply yet, queued ones included.", { ADDRESS_LABELS } },
		{ "connections_total", T_request, F_connections,
		  "Connections that the target accepted.", { ADDRESS_LABELS } },
		{ "connections_dropped_total", T_request, F_dropped,
		  "Connections that a full accept queue dropped.", { ADDRESS_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_request, .table = 1, .title = "Requests", .named_by = F_address, .has_own_scale = true,
		  .rules = { { F_mean_ns, RULE_BAD | RULE_PER_CALL | RULE_BY_PROCESS },
			     { F_p99_ns, RULE_BAD | RULE_PER_CALL }, { F_count, RULE_BY_PROCESS, F_total_ns },
			     { F_oncpu_ns, RULE_BAD | RULE_PER_CALL | RULE_DERIVED },
			     { F_sleep_ns, RULE_BAD | RULE_PER_CALL | RULE_DERIVED } } }),
};
// clang-format on
