// SPDX-License-Identifier: MIT
#include "views/endpoints.h"

// clang-format off
#define ADDRESS_FIELDS NAME_FIELD(F_address), NAME_FIELD(F_protocol), KEY_FIELD(F_netns)
#define TURN_FIELDS \
	DISTRIBUTION_FIELDS, SUM_FIELD(F_upload_ns), SUM_FIELD(F_transfer_ns), \
	{ F_transfer_max_ns, FIELD_NUMBER, ROLE_MAX }, \
	SUM_FIELD(F_unanswered), SUM_FIELD(F_unanswered_ns), { F_open, FIELD_NUMBER }, \
	{ F_open_max_ns, FIELD_NUMBER }

static const struct field request_fields[] = {
	ADDRESS_FIELDS, { F_comm, FIELD_TEXT }, { F_pid, FIELD_NUMBER }, TURN_FIELDS,
	SUM_FIELD(F_queued_ns), SUM_FIELD(F_connections), { F_backlog, FIELD_NUMBER },
	{ F_backlog_max, FIELD_NUMBER, ROLE_MAX },
	SUM_FIELD(F_dropped), GROUP_FIELD,
};

static const struct field budget_fields[] = {
	ADDRESS_FIELDS, { F_comm, FIELD_TEXT }, SUM_FIELD(F_requests), SUM_FIELD(F_total_ns),
	SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_wait_ns), SUM_FIELD(F_throttled_ns), SUM_FIELD(F_sleep_ns),
	SUM_FIELD(F_peer_ns), SUM_FIELD(F_idle_ns), { F_sleeps, FIELD_COUNTS, ROLE_SUM },
};

static const struct field peer_fields[] = {
	NAME_FIELD(F_comm), ADDRESS_FIELDS, { F_peer_pid, FIELD_NUMBER }, { F_peer_comm, FIELD_TEXT },
	{ F_peer_address, FIELD_TEXT }, TURN_FIELDS, SUM_FIELD(F_connects), SUM_FIELD(F_connect_ns),
	SUM_FIELD(F_retransmits), SUM_FIELD(F_waited_ns), SUM_FIELD(F_in_request_ns),
};
// clang-format on

const struct record_type request_type = RECORD_TYPE(T_request, request_fields, .scoped = true);
const struct record_type request_budget_type =
	RECORD_TYPE(T_request_budget, budget_fields, .scoped = true);
const struct record_type peer_type = RECORD_TYPE(T_peer, peer_fields, .scoped = true);

static bool add_sums(const struct ledger *ledger, const struct endpoint *endpoint,
		     enum endpoint_figures figures, bool total, u64 *sums)
{
	u64 subject = endpoint_subject(endpoint->side, endpoint->slot, figures), any = 0;
	const struct aggregate_entry *entry =
		aggregate_find(&ledger->aggregates[subject_view(subject)],
			       (struct aggregate_key){ .dimension = subject });

	for (size_t i = 0; entry && i < SPAN_SUMS; i++) {
		sums[i] += entry_sums(entry, total)[i];
		any |= entry_sums(entry, total)[i];
	}
	return any;
}

static int add_to_row(struct endpoint_row *row, const struct ledger *ledger,
		      const struct endpoint *endpoint, bool total)
{
	const struct distribution *lengths = ledger_read(
		ledger, endpoint_subject(endpoint->side, endpoint->slot, ENDPOINT_LENGTHS), total);
	const struct endpoint_gauges *gauges = &endpoint->gauges;

	if (!row->named || distribution_calls(lengths))
		row->named = endpoint;
	row->changed |= add_sums(ledger, endpoint, ENDPOINT_SUMS, total, row->sums);
	row->changed |= add_sums(ledger, endpoint, ENDPOINT_BUDGETS, total, (u64 *)&row->budgets);
	/* An interval's record also says that nothing is open any more. */
	row->changed |= distribution_calls(lengths) || gauges->open || endpoint->was_open ||
			gauges->backlog_max;
	/* The summary lists an address that the target listens on, even if no client came. */
	row->changed |= total && endpoint->side == SIDE_SERVER && endpoint->protocol;
	row->gauges.open += gauges->open;
	row->gauges.open_max_ns = max_u64(row->gauges.open_max_ns, gauges->open_max_ns);
	row->gauges.backlog_max = max_u64(row->gauges.backlog_max,
					  total ? endpoint->backlog_most : gauges->backlog_max);
	row->gauges.backlog += gauges->backlog;
	row->gauges.transfer_max_ns =
		max_u64(row->gauges.transfer_max_ns,
			total ? endpoint->transfer_most_ns : gauges->transfer_max_ns);
	return distribution_merge(&row->lengths, lengths);
}

static void fill_row(struct record *record, const struct view_context *context,
		     const struct endpoint_row *row)
{
	const struct endpoint *named = row->named;

	record_set(record, F_address, endpoint_row_address(named));
	record_set(record, F_protocol, value_text(protocol_name(named->protocol)));
	record_set(record, F_netns, value_id(named->netns));
	record_set(record, F_comm, value_text(*named->comm.text ? named->comm.text : NULL));
	fill_distribution(record, &row->lengths, (struct linear_scale){ 0 }, context->state);
	record_set(record, F_upload_ns, distribution_sums(&row->lengths).self_ns);
	record_set(record, F_transfer_ns, row->sums[ENDPOINT_TRANSFER_NS]);
	record_set(record, F_transfer_max_ns, row->gauges.transfer_max_ns);
	record_set(record, F_unanswered, row->sums[ENDPOINT_UNANSWERED]);
	record_set(record, F_unanswered_ns, row->sums[ENDPOINT_UNANSWERED_NS]);
	record_set(record, F_open, row->gauges.open);
	record_set(record, F_open_max_ns, row->gauges.open_max_ns);
}

static void row_free(void *row)
{
	distribution_clear(&((struct endpoint_row *)row)->lengths);
	free(row);
}

int put_endpoint_rows(const struct view_context *context, struct timeframe timeframe,
		      enum socket_side side, const struct record_type *type,
		      void (*put)(const struct view_context *context,
				  const struct endpoint_row *row, struct record *record))
{
	const struct endpoint *endpoint;
	struct endpoint_row *row;
	struct map by_name = { 0 };
	struct vec rows = { 0 };
	int result = 0;

	vec_for_each(endpoint, &context->ledger->endpoints) {
		const char *caller = side == SIDE_CLIENT ? endpoint->comm.text : "";

		if (result || endpoint->side != side)
			continue;
		row = map_find_or_add(
			&by_name, map_key_of(map_key_of(0, caller), endpoint_row_address(endpoint)),
			(u64)endpoint->netns << 32 | endpoint->protocol, &rows, sizeof(*row));
		result = row ? add_to_row(row, context->ledger, endpoint,
					  timeframe.scope == SCOPE_TOTAL) :
			       -ENOMEM;
	}
	vec_for_each(row, &rows) {
		struct record record = { type, .timeframe = timeframe };

		if (result || !row->changed)
			continue;
		fill_row(&record, context, row);
		put(context, row, &record);
	}
	map_clear(&by_name, NULL);
	vec_clear(&rows, row_free);
	return result;
}

const char *turn_address(const struct ledger *ledger, u64 subject)
{
	const struct endpoint *endpoint;

	vec_for_each(endpoint, &ledger->endpoints) {
		if (endpoint->slot == subject_number(subject))
			return endpoint_row_address(endpoint);
	}
	return UNKNOWN_ADDRESS;
}
