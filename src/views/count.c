// SPDX-License-Identifier: MIT
/* The `count` record: how often one thread hit one probe. */
#include "views/fields.h"

static const struct field fields[] = {
	NAME_FIELD(F_probe),
	OWNER_FIELDS,
	SUM_FIELD(F_hits),
};

static const struct record_type type = RECORD_TYPE(T_count, fields, .scoped = true);

static void fill(struct record *record, const struct view_context *context,
		 const struct aggregate_key *key, const u64 *sums)
{
	record_set(record, F_probe, value_text(context->config->plan.counts.items[key->dimension]));
	fill_who(record, key->process, NULL);
	record_set(record, F_tid, value_id(key->thread->tid));
	record_set(record, F_thread_comm, key->thread->comm.text);
	record_set(record, F_hits, *sums);
}

static int say_if_none(const struct presenter_context *context, const struct record *record)
{
	bool *any = context->state;

	*any |= record_is(record, T_count);
	if (record_is(record, T_end) && !*any && record_number(record, F_span_ns))
		put_remark(context, "No probe of --count was hit.");
	return 0;
}

// clang-format off
const struct view count_view = {
	.name = "count",
	.needs = NEEDS_TRACER | NEEDS_PROBES | NEEDS_SUMS,
	.loss = { "hits", "hits that found no room in the tables" },
	.entries = { VIEW_COUNT, fill },
	.types = { &type },
	.presenter = { sizeof(bool), say_if_none },
	.options = LIST_OF(option_spec,
		{ "count", 0, OPTION_LIST, SETTING(counts), "PROBE", "count a probe's hits per thread" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_count, .use = IN_BOTH, .title = "Hits", .rank_by = { F_hits },
			.columns = {
				THREAD_COLUMNS, { "HITS", F_hits, COLUMN_COUNT }, { "PROBE", F_probe, COLUMN_TAIL },
			},
		},
		REMARKS()),
	.metrics = LIST_OF(metric,
		{ "probe_hits_total", T_count, F_hits,
		  "Hits of a probe.", { COMM_LABEL, { "probe", F_probe } } }),
	.comparisons = LIST_OF(comparison,
		{ T_count, .table = 8, .title = "Counts", .named_by = F_probe, .has_own_scale = true,
		  .rules = { { F_hits, .each_ns = 1000 } } }),
};
// clang-format on
