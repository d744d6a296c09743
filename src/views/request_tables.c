// SPDX-License-Identifier: MIT
#include "views/request_tables.h"

#include "records/aggregator.h"
#include "records/budget.h"
#include "records/labels.h"
#include "util/text.h"
#include "views/endpoints.h"
#include "views/request_notes.h"

// clang-format off
/* The sum of an interval's records, over all addresses. */
static const struct field sum_fields[] = {
	DISTRIBUTION_FIELDS, SUM_FIELD(F_open), SUM_FIELD(F_dropped), SUM_FIELD(F_unanswered),
};

/* A row of requests has `queued_ns`, and a row of calls has `peer`. */
static const struct field row_fields[] = {
	{ F_address, FIELD_TEXT }, { F_protocol, FIELD_TEXT }, { F_comm, FIELD_TEXT },
	{ F_peer, FIELD_TEXT }, { F_caption, FIELD_TEXT }, DISTRIBUTION_FIELDS, { F_rate }, { F_rank },
	{ F_queued_ns }, { F_open }, { F_per_request_ns },
};

/* From `queued_ns` on, the parts do not overlap, and add up to `total_ns`. */
static const struct field budget_row_fields[] = {
	{ F_address, FIELD_TEXT }, { F_comm, FIELD_TEXT }, { F_mean_ns }, { F_total_ns },
	{ F_queued_ns }, { F_oncpu_ns }, { F_wait_ns }, { F_throttled_ns }, { F_sleep_ns },
	{ F_peer_ns }, { F_idle_ns },
};
// clang-format on

static const struct record_type request_sum_type = RECORD_TYPE(T_request, sum_fields);
static const struct record_type call_sum_type = RECORD_TYPE(T_peer, sum_fields);
static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);
static const struct record_type budget_row_type = RECORD_TYPE(T_budget_row, budget_row_fields);

/* The summary's records of one type, the heaviest first. They borrow from the aggregator. */
struct ranking {
	struct record *records;
	size_t count;
};

static u64 weight_of(const struct record *record)
{
	return record_number(record, F_total_ns) + record_number(record, F_open_max_ns) +
	       max_u64(record_number(record, F_unanswered_ns),
		       sat_sub(record_find(record, F_waited_ns)->number,
			       record_number(record, F_total_ns)));
}

static int by_weight(const void *first, const void *second)
{
	u64 a = weight_of(first), b = weight_of(second);

	return a != b ? (a < b) - (a > b) :
			strcmp(record_text(first, F_address), record_text(second, F_address));
}

static int rank(struct ranking *ranking, const struct aggregator *all,
		const struct record_type *type)
{
	ranking->records = calloc(all->sums.count + 1, sizeof(struct record));
	if (!ranking->records)
		return -ENOMEM;
	for (size_t cursor = 0;
	     aggregator_next(all, type, &cursor, &ranking->records[ranking->count]);)
		ranking->count++;
	qsort(ranking->records, ranking->count, sizeof(struct record), by_weight);
	return 0;
}

/*
 * The time of the calls to @peer for each request that its caller answered. A call that is longer
 * than any request was not made for one, so the figure is then null.
 */
static struct value time_per_request(const struct record *peer, const struct ranking *requests)
{
	const char *caller = record_get(peer, F_comm)->text;
	u64 count = 0, longest_ns = 0;

	for (size_t i = 0; caller && i < requests->count; i++) {
		const struct record *request = &requests->records[i];

		if (!text_same(caller, record_get(request, F_comm)->text))
			continue;
		count += record_number(request, F_count);
		longest_ns = max_u64(longest_ns, record_number(request, F_max_ns));
	}
	if (!count || !record_number(peer, F_count) || record_number(peer, F_max_ns) > longest_ns)
		return value_null();
	return value_number(record_number(peer, F_total_ns) / count);
}

static const char *peer_label(char out[LABEL_SIZE], const struct record *peer)
{
	if (!record_has(peer, F_peer_pid))
		return record_get(peer, F_peer_comm)->text;
	snprintf(out, LABEL_SIZE, "%.15s[%llu]", record_text(peer, F_peer_comm),
		 record_number(peer, F_peer_pid));
	return out;
}

static void put_row(const struct presenter_context *context, const struct record *record,
		    const struct ranking *requests, u64 span_ns)
{
	struct record row = record_as(&row_type, record);
	char caption[ENDPOINT_LABEL_SIZE], peer[LABEL_SIZE];

	record_set(&row, F_caption, endpoint_label(caption, record));
	record_set(&row, F_rate, rate_of(record_number(record, F_count), span_ns));
	record_set(&row, F_rank, weight_of(record));
	if (record_is(record, T_peer)) {
		record_set(&row, F_peer, peer_label(peer, record));
		record_set(&row, F_per_request_ns, time_per_request(record, requests));
	} else {
		record_set(&row, F_queued_ns,
			   value_if(record_number(record, F_count),
				    record_number(record, F_queued_ns)));
	}
	sink_put(context->sink, &row);
}

static bool is_nearly_all(u64 part, u64 whole)
{
	return part >= whole - whole / 10;
}

/* A budget stands for a service only if it has nearly all of the requests, and of their time. */
static void put_budget_row(const struct presenter_context *context, const struct record *request)
{
	struct record budget = record_as(&request_budget_type, request), row;
	u64 queued_ns = record_number(request, F_queued_ns),
	    count = record_number(request, F_count);

	if (!count || !aggregator_find(context->state, &budget) ||
	    !is_nearly_all(record_number(&budget, F_requests), count) ||
	    !is_nearly_all(record_number(&budget, F_total_ns),
			   sat_sub(record_number(request, F_total_ns), queued_ns)))
		return;
	row = record_as(&budget_row_type, &budget);
	record_set(&row, F_mean_ns, *record_get(request, F_mean_ns));
	record_set(&row, F_total_ns, record_number(&budget, F_total_ns) + queued_ns);
	record_set(&row, F_queued_ns, queued_ns);
	record_set(
		&row, F_wait_ns,
		sat_sub(record_number(&budget, F_wait_ns), record_number(&budget, F_throttled_ns)));
	record_set(&row, F_sleep_ns, record_blocked_ns(&budget));
	sink_put(context->sink, &row);
}

/* Only the rows that a table keeps get notes. */
static void put_rows(const struct presenter_context *context, const struct ranking *ranking,
		     const struct ranking *requests, u64 span_ns)
{
	bool served = ranking == requests;

	for (size_t i = 0, rows = 0; i < ranking->count; i++) {
		const struct record *record = &ranking->records[i];

		if (served && listener_is_idle(record))
			continue;
		put_row(context, record, requests, span_ns);
		if (served)
			put_budget_row(context, record);
		if (!context->top || rows++ < context->top)
			say_notes(context, served ? T_remark : T_footnote, record);
	}
}

static int put_summary(const struct presenter_context *context, u64 span_ns)
{
	struct ranking requests = { 0 }, peers = { 0 };
	bool failed = rank(&requests, context->state, &request_type) ||
		      rank(&peers, context->state, &peer_type);

	if (!failed) {
		put_rows(context, &requests, &requests, span_ns);
		say_idle_listeners(context, requests.records, requests.count);
		put_rows(context, &peers, &requests, span_ns);
	}
	free(requests.records);
	free(peers.records);
	return failed ? -ENOMEM : 0;
}

static int put_interval(const struct presenter_context *context, u64 span_ns)
{
	struct record requests = { &request_sum_type }, calls = { &call_sum_type };

	say_interval(context, aggregator_find(context->state, &requests) ? &requests : NULL,
		     aggregator_find(context->state, &calls) ? &calls : NULL, span_ns);
	return 0;
}

int present_requests(const struct presenter_context *context, const struct record *record)
{
	bool has_turns = record_is(record, T_request) || record_is(record, T_peer);
	struct record sum;

	if (record_closes(record)) {
		u64 span_ns = record_number(record, F_span_ns);
		int result = record_is(record, T_end) ? put_summary(context, span_ns) :
							put_interval(context, span_ns);

		aggregator_clear(context->state);
		return result;
	}
	if (context->scope == SCOPE_TOTAL && (has_turns || record_is(record, T_request_budget)))
		return aggregator_add(context->state, record);
	if (!has_turns)
		return 0;
	sum = record_as(record_is(record, T_peer) ? &call_sum_type : &request_sum_type, record);
	return aggregator_add(context->state, &sum);
}

static bool requests_take_long(const struct record *budget)
{
	return record_number(budget, F_mean_ns) >= NS_PER_MS;
}

// clang-format off
#define RATE_COLUMNS { "RATE", F_rate, COLUMN_RATE }, { "MEAN", F_mean_ns, COLUMN_LENGTH }
#define PART_COLUMN(heading, part) { heading, part, COLUMN_PERCENT, .optional = true }

const struct layout request_layouts[] = {
	REMARKS(.use = IN_INTERVALS),
	{
		.type = T_row, .with = F_queued_ns, .title = "Requests", .leads = true,
		.rank_by = { F_rank }, .percent_of = F_total_ns, .histograms = true, .caption = F_caption,
		.columns = {
			{ "ADDRESS", F_address, COLUMN_ADDRESS }, { "COMM", F_comm, COLUMN_NAME }, RATE_COLUMNS,
			{ "P50", F_p50_ns, COLUMN_LENGTH }, { "P99", F_p99_ns, COLUMN_LENGTH },
			{ "QUEUED%", F_queued_ns, COLUMN_PERCENT }, { "OPEN", F_open, COLUMN_COUNT },
		},
	},
	REMARKS(.leads = true),
	{
		.type = T_row, .with = F_peer, .title = "Calls to peers", .leads = true,
		.rank_by = { F_rank }, .histograms = true, .caption = F_caption,
		.columns = {
			{ "ADDRESS", F_address, COLUMN_ADDRESS, .suffix = protocol_suffix },
			{ "PEER", F_peer, COLUMN_NAME }, { "CALLER", F_comm, COLUMN_NAME }, RATE_COLUMNS,
			{ "P99", F_p99_ns, COLUMN_LENGTH }, { "TIME/REQUEST", F_per_request_ns, COLUMN_LENGTH },
		},
	},
	SENTENCES(T_footnote, .leads = true),
	{
		.type = T_budget_row, .title = "Where requests' time went, in %", .leads = true,
		.matters = requests_take_long,
		.rank_by = { F_total_ns }, .percent_of = F_total_ns,
		.columns = {
			{ "ADDRESS", F_address, COLUMN_ADDRESS }, { "COMM", F_comm, COLUMN_NAME },
			{ "MEAN", F_mean_ns, COLUMN_LENGTH }, PART_COLUMN("QUEUED", F_queued_ns),
			PART_COLUMN("ONCPU", F_oncpu_ns), PART_COLUMN("WAIT", F_wait_ns),
			PART_COLUMN("THROTTLE", F_throttled_ns), PART_COLUMN("BLOCKED", F_sleep_ns),
			PART_COLUMN("PEER", F_peer_ns), PART_COLUMN("IDLE", F_idle_ns),
		},
	},
	{ 0 },
};
// clang-format on
