// SPDX-License-Identifier: MIT
/* The `count` record: how often one thread hit one probe. */
#include "util/util.h"
#include "views/fields.h"
#include "views/views.h"

enum {
	PROBE,
	WHO,
	TID = WHO + WHO_COUNT,
	THREAD_COMM,
	HITS
};

static const struct field fields[] = {
	[PROBE] = NAME_FIELD("probe"), [WHO] = WHO_FIELDS,
	[TID] = KEY_FIELD("tid"),      [THREAD_COMM] = { "thread_comm", FIELD_TEXT },
	[HITS] = SUM_FIELD("hits"),
};

static const struct record_type type = { "count", fields, ARRAY_SIZE(fields), .scoped = true };

static int put_records(const struct view_context *context, struct span span)
{
	const struct ledger *ledger = context->ledger;
	const struct hits *hits;

	vec_for_each(hits, &ledger->hits) {
		struct record record = { &type, .span = span };

		if (span.scope == SCOPE_INTERVAL && !hits->recent)
			continue;
		record.values[PROBE] = value_text(ledger->plan.counts.items[hits->count]);
		fill_who(&record.values[WHO], hits->process, NULL);
		record.values[TID] = value_id(hits->thread.tid);
		record.values[THREAD_COMM] = value_text(hits->thread.comm.text);
		record.values[HITS] =
			value_number(span.scope == SCOPE_TOTAL ? hits->total : hits->recent);
		context->sink->put(context->sink, &record);
	}
	return 0;
}

static int say_if_none(const struct presenter_context *context, const struct record *record)
{
	bool *any = context->state;

	*any |= record_is(record, "count");
	if (record_is(record, "end") && !*any)
		put_remark(context, "no_hits", SCOPE_TOTAL, "No probe of --count was hit.");
	return 0;
}

// clang-format off
#define HIT_COLUMNS \
	{ "PID", "pid", COLUMN_ID }, { "TID", "tid", COLUMN_ID }, \
	{ "THREAD", "thread_comm", COLUMN_NAME }, { "HITS", "hits", COLUMN_COUNT }, \
	{ "PROBE", "probe", COLUMN_TAIL }

static const struct layout layouts[] = {
	{ .type = "count", .scope = SCOPE_INTERVAL, .rank_by = { "hits" }, .columns = { HIT_COLUMNS } },
	{
		.type = "count", .scope = SCOPE_TOTAL, .title = "Hits", .rank_by = { "hits" },
		.columns = { HIT_COLUMNS },
	},
	REMARKS("no_hits", SCOPE_TOTAL, NULL),
};
// clang-format on

static const struct presenter presenter = { sizeof(bool), say_if_none };

// clang-format off
static const struct metric metrics[] = {
	{ "probe_hits_total", "count", "hits",
	  "Hits of a probe.", { COMM_LABEL, { "probe", "probe" } } },
	{ 0 },
};
// clang-format on

const struct view count_view = {
	.name = "count",
	.put_records = put_records,
	.types = { &type },
	.metrics = metrics,
	.layouts = layouts,
	.layout_count = ARRAY_SIZE(layouts),
	.presenter = &presenter,
};
