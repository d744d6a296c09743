// SPDX-License-Identifier: MIT
/* The `count` record: how often one thread hit one probe. */
#include "views/fields.h"

static const struct field fields[] = {
	NAME_FIELD(F_probe),
	OWNER_FIELDS,
	SUM_FIELD(F_hits),
};

static const struct record_type type = RECORD_TYPE(T_count, fields, .scoped = true);

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct aggregate *hits = &context->ledger->aggregates[VIEW_COUNT];
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(hits, total)) {
		const struct aggregate_key *key = &entry->key;
		struct record record = { &type, .timeframe = timeframe };

		record_set(&record, F_probe,
			   value_text(context->config->plan.counts.items[key->dimension]));
		fill_who(&record, key->process, NULL);
		record_set(&record, F_tid, value_id(key->thread->tid));
		record_set(&record, F_thread_comm, value_text(key->thread->comm.text));
		record_set(&record, F_hits, value_number(*entry_sums(entry, total)));
		context->sink->put(context->sink, &record);
	}
	return 0;
}

static int say_if_none(const struct presenter_context *context, const struct record *record)
{
	bool *any = context->state;

	*any |= record_is(record, T_count);
	if (record_is(record, T_end) && !*any && record_number(record, F_span_ns))
		put_remark(context, T_remark, SCOPE_TOTAL, "No probe of --count was hit.");
	return 0;
}

// clang-format off
#define HIT_COLUMNS \
	{ "PID", F_pid, COLUMN_ID }, { "TID", F_tid, COLUMN_ID }, \
	{ "THREAD", F_thread_comm, COLUMN_NAME }, { "HITS", F_hits, COLUMN_COUNT }, \
	{ "PROBE", F_probe, COLUMN_TAIL }

static const struct layout layouts[] = {
	{ .type = T_count, .scope = SCOPE_INTERVAL, .rank_by = { F_hits }, .columns = { HIT_COLUMNS } },
	{
		.type = T_count, .scope = SCOPE_TOTAL, .title = "Hits", .rank_by = { F_hits },
		.columns = { HIT_COLUMNS },
	},
	REMARKS(T_remark, SCOPE_TOTAL, NULL),
};

static const struct metric metrics[] = {
	{ "probe_hits_total", T_count, F_hits,
	  "Hits of a probe.", { COMM_LABEL, { "probe", F_probe } } },
	{ 0 },
};

static const struct option_spec options[] = {
	{ "count", 0, OPTION_LIST, SETTING(counts), "PROBE", "count a probe's hits per thread" },
	{ 0 },
};
// clang-format on

const struct view count_view = {
	.name = "count",
	.options = options,
	.needs = NEEDS_TRACER | NEEDS_PROBES | NEEDS_SUMS,
	.loss = { "hits", "hits that found no room in the tables" },
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
	.presenter = { sizeof(bool), say_if_none },
};
