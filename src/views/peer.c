// SPDX-License-Identifier: MIT
/* The `peer` record: the calls that the processes of one name make to one address. */
#include "views/endpoints.h"

static void put_peer(const struct view_context *context, const struct endpoint_row *row,
		     struct record *record)
{
	const struct listener *listener = &row->named->listener;
	enum protocol protocol = row->named->protocol;
	bool is_tcp = protocol == PROTOCOL_TCP || protocol == PROTOCOL_NONE;

	record_set(record, F_peer_pid, value_id(listener->pid));
	record_set(record, F_peer_comm,
		   value_text(*listener->address ? listener->comm.text : NULL));
	record_set(record, F_peer_address,
		   value_text(*listener->address ? listener->address : NULL));
	record_set(record, F_connects, row->sums[ENDPOINT_CONNECTIONS]);
	record_set(record, F_connect_ns, value_if(is_tcp, row->sums[ENDPOINT_CONNECT_NS]));
	record_set(record, F_retransmits, value_if(is_tcp, row->sums[ENDPOINT_RETRANSMITS]));
	record_set(record, F_waited_ns, row->sums[ENDPOINT_WAITED_NS]);
	record_set(record, F_in_request_ns, row->sums[ENDPOINT_IN_REQUEST_NS]);
	context->sink->put(context->sink, record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	return put_endpoint_rows(context, timeframe, SIDE_CLIENT, &peer_type, put_peer);
}

// clang-format off
/* The view of requests draws the table of peers too. */
const struct view peer_view = {
	.name = "peer",
	.loss = { "addresses", "connections and datagrams whose address got no row of its own" },
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &peer_type },
	.metrics = LIST_OF(metric,
		{ "peer_call_duration_seconds", T_peer, F_buckets,
		  "Calls to peers, from the first send to the first receive.", { ADDRESS_LABELS } },
		{ "peer_calls_unanswered_total", T_peer, F_unanswered,
		  "Calls that ended with no answer.", { ADDRESS_LABELS } },
		{ "peer_calls_open", T_peer, F_open,
		  "Calls and connects that have no answer yet.", { ADDRESS_LABELS } },
		{ "peer_connects_total", T_peer, F_connects, "Connects to peers.", { ADDRESS_LABELS } },
		{ "peer_connect_seconds_total", T_peer, F_connect_ns,
		  "The time that TCP connects took.", { ADDRESS_LABELS } },
		{ "peer_retransmits_total", T_peer, F_retransmits,
		  "TCP segments that were sent again.", { ADDRESS_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_peer, .table = 2, .title = "Calls to peers", .named_by = F_address,
		  .rules = { LATENCY_RULES(0), { F_count, 0, F_total_ns } } }),
};
// clang-format on
