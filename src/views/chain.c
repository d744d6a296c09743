// SPDX-License-Identifier: MIT
/* The `chain` record, and after it a `stage` record for each pair of steps. */

#include <string.h>

#include "account/chain.h"
#include "account/frames.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"
#include "views/names.h"

#define TEXT_SIZE 400
#define STEP_WIDTH 32

static const struct field stage_fields[] = {
	KEY_FIELD("index"),  { "from", FIELD_TEXT },   { "to", FIELD_TEXT },
	DISTRIBUTION_FIELDS, SUM_FIELD("overhead_ns"),
};

static const struct field chain_fields[] = {
	SUM_FIELD("started"),
	SUM_FIELD("completed"),
	SUM_FIELD("abandoned"),
	{ "abandoned_at", FIELD_NUMBERS, ROLE_SUM },
	{ "steps", FIELD_LIST },
	DISTRIBUTION_FIELDS,
	SUM_FIELD("overhead_ns"),
	SUM_FIELD("tail_calls"),
	SUM_FIELD("abandoned_ns"),
	{ "abandoned_max_ns", FIELD_NUMBER, ROLE_MAX },
	SUM_FIELD("open"),
	SUM_FIELD("open_ns"),
	{ "open_max_ns", FIELD_NUMBER, ROLE_MAX },
};

static const struct field row_fields[] = {
	{ "label", FIELD_TEXT },
	{ "caption", FIELD_TEXT },
	{ "ends_at", FIELD_TEXT },
	DISTRIBUTION_FIELDS,
};

static const struct record_type stage_type = RECORD_TYPE("stage", stage_fields, .scoped = true);
static const struct record_type chain_type = RECORD_TYPE("chain", chain_fields, .scoped = true);
static const struct record_type row_type = RECORD_TYPE("stage_row", row_fields);

/* A stage's time includes the probe that begins it. A kernel probe's cost is not measured. */
static struct value overhead(const struct view_context *context, u32 first, u32 last, bool total)
{
	const struct probe_plan *plan = &context->config->plan;
	u64 chains = ledger_calls(context->ledger, stage_subject(STAGE_TOTAL), total);
	struct traps traps = { 0 };
	bool any = false;

	for (u32 step = first; step < last; step++) {
		if (!plan->files.count || plan->step_traps[step] == TRAP_NONE)
			continue;
		traps.counts[plan->step_traps[step]] += chains;
		any = true;
	}
	return value_if(any, ledger_cost_ns(context->ledger, traps));
}

/* Counts the calls behind uretprobe steps that ended in a jump which could not be followed. */
static u64 tail_calls(const struct view_context *context, bool total)
{
	const struct vec *functions = &context->config->plan.functions;
	u64 calls = 0;

	for (u32 index = 0; index < functions->count; index++)
		if (((const struct function *)functions->items[index])->ends_step)
			calls += ledger_calls(context->ledger, tail_calls_subject(index), total);
	return calls;
}

static void put_chain(const struct view_context *context, struct timeframe timeframe, bool total)
{
	const struct distribution *whole =
		ledger_read(context->ledger, stage_subject(STAGE_TOTAL), total);
	const struct vec *steps = &context->config->plan.steps;
	struct record record = { &chain_type, .timeframe = timeframe };
	u64 abandoned_at[MAX_STEPS] = { 0 }, abandoned = 0;

	for (u32 step = 1; step < steps->count; step++)
		abandoned += abandoned_at[step] =
			ledger_calls(context->ledger, chain_subject(step), total);
	record_set(&record, "started",
		   value_number(ledger_calls(context->ledger, chain_subject(0), total)));
	record_set(&record, "completed", value_number(distribution_calls(whole)));
	record_set(&record, "abandoned", value_number(abandoned));
	record_set(&record, "abandoned_at", value_counts(NULL, abandoned_at, steps->count));
	record_set(&record, "steps", value_list((const char *const *)steps->items, steps->count));
	record_set(&record, "overhead_ns", overhead(context, 0, (u32)steps->count - 1, total));
	record_set(&record, "tail_calls", value_number(tail_calls(context, total)));
	fill_lengths(&record, NULL, "abandoned_ns", "abandoned_max_ns",
		     ledger_read(context->ledger, ABANDONED_CHAINS, total));
	fill_lengths(&record, "open", "open_ns", "open_max_ns",
		     ledger_read(context->ledger, OPEN_CHAINS, total));
	fill_distribution(&record, whole, context->config->scales[stage_scale(STAGE_TOTAL)],
			  context->state);
	context->sink->put(context->sink, &record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct vec *steps = &context->config->plan.steps;
	bool total = timeframe.scope == SCOPE_TOTAL;

	put_chain(context, timeframe, total);
	for (u32 stage = 1; stage < steps->count; stage++) {
		struct record record = {
			.type = &stage_type,
			.timeframe = timeframe,
			.values = { value_number(stage), value_text(steps->items[stage - 1]),
				    value_text(steps->items[stage]) },
		};

		record_set(&record, "overhead_ns", overhead(context, stage - 1, stage, total));
		fill_distribution(&record,
				  ledger_read(context->ledger, stage_subject(stage), total),
				  context->config->scales[stage_scale(stage)], context->state);
		context->sink->put(context->sink, &record);
	}
	return 0;
}

struct rows {
	u64 whole_ns;	  /* the chains' time, which is what a row's share is of */
	bool any_starred; /* in the summary */
};

static void put_row(const struct presenter_context *context, const struct record *record,
		    const char *label, const char *caption, const char *ends_at)
{
	struct rows *rows = context->state;
	bool starred = is_mostly_overhead(record);
	char shown[32];
	struct record row = {
		.type = &row_type,
		.timeframe = { record->timeframe.scope, rows->whole_ns },
		.values = { value_text(shown), value_text(caption), value_text(ends_at) },
	};

	snprintf(shown, sizeof(shown), "%s%s", label, starred ? " *" : "");
	rows->any_starred |= starred && record->timeframe.scope == SCOPE_TOTAL;
	memcpy(record_field(&row, "count"), record_get(record, "count"),
	       DISTRIBUTION_COUNT * sizeof(struct value));
	context->sink->put(context->sink, &row);
}

static void tell_counts(const struct presenter_context *context, const struct record *chain)
{
	const struct value *abandoned_at = record_get(chain, "abandoned_at"),
			   *steps = record_get(chain, "steps");
	char text[TEXT_SIZE], sum[DURATION_SIZE], max[DURATION_SIZE];

	text_format(text, sizeof(text),
		    "Chains: %llu started at %s, %llu completed, %llu abandoned",
		    record_number(chain, "started"), steps->number ? steps->texts[0] : "-",
		    record_number(chain, "completed"), record_number(chain, "abandoned"));
	put_remark(context, "chain_note", chain->timeframe.scope, "%s", text);
	for (size_t step = 0; step < abandoned_at->number && step < steps->number; step++) {
		text_format(text, sizeof(text), "%llu abandoned at step %zu, %s",
			    abandoned_at->counts[step], step + 1, steps->texts[step]);
		if (abandoned_at->counts[step])
			put_remark(context, "chain_note", chain->timeframe.scope, "%s", text);
	}
	if (record_number(chain, "abandoned_ns"))
		put_remark(context, "chain_note", chain->timeframe.scope,
			   "Up to their last steps, abandoned chains took %s, and the longest %s",
			   duration_format(sum, record_number(chain, "abandoned_ns")),
			   duration_format(max, record_number(chain, "abandoned_max_ns")));
	if (record_number(chain, "open"))
		put_remark(context, "chain_note", chain->timeframe.scope,
			   "%llu still open, for %s so far, and the longest for %s",
			   record_number(chain, "open"),
			   duration_format(sum, record_number(chain, "open_ns")),
			   duration_format(max, record_number(chain, "open_max_ns")));
	if (record_number(chain, "tail_calls"))
		put_remark(
			context, "chain_note", chain->timeframe.scope,
			"%llu calls of a uretprobe step ended in a tail call that could not be followed, so that step came early or never",
			record_number(chain, "tail_calls"));
}

static int make_rows(const struct presenter_context *context, const struct record *record)
{
	char label[24], caption[TEXT_SIZE], step[STEP_WIDTH + 1];
	struct rows *rows = context->state;

	if (record_is(record, "end") && rows->any_starred) {
		put_remark(context, "stage_note", SCOPE_TOTAL, OVERHEAD_NOTE);
	} else if (record_is(record, "chain")) {
		rows->whole_ns = record_number(record, "total_ns");
		put_row(context, record, "total", "End to end", "");
		tell_counts(context, record);
	} else if (record_is(record, "stage")) {
		snprintf(label, sizeof(label), "%llu", record_number(record, "index"));
		snprintf(caption, sizeof(caption), "Stage %s: %s -> %s", label,
			 record_text(record, "from"), record_text(record, "to"));
		put_row(context, record, label, caption,
			context->wide ? record_text(record, "to") :
					shorten_step(step, STEP_WIDTH, record_text(record, "to")));
	}
	return 0;
}

// clang-format off
#define STAGE_COLUMNS \
	{ "STAGE", "label", COLUMN_NOTE }, { "COUNT", "count", COLUMN_COUNT }, \
	{ "SHARE%", "total_ns", COLUMN_PERCENT }, { "MEAN", "mean_ns", COLUMN_LENGTH }, \
	{ "P50", "p50_ns", COLUMN_LENGTH }, { "P99", "p99_ns", COLUMN_LENGTH }, \
	{ "MAX", "max_ns", COLUMN_LENGTH }, { "ENDS AT", "ends_at", COLUMN_TAIL }

static const struct layout layouts[] = {
	REMARKS("chain_note", SCOPE_INTERVAL, NULL),
	{
		.type = "stage_row", .scope = SCOPE_INTERVAL, .nonzero = "count", .whole = true,
		.columns = { STAGE_COLUMNS },
	},
	REMARKS("chain_note", SCOPE_TOTAL, NULL),
	{
		.type = "stage_row", .scope = SCOPE_TOTAL, .nonzero = "count", .whole = true,
		.title = "Stages", .histograms = "caption", .columns = { STAGE_COLUMNS },
	},
	REMARKS("stage_note", SCOPE_TOTAL, NULL),
};

static const struct metric metrics[] = {
	{ "chains_started_total", "chain", "started", "Chains that began." },
	{ "chains_abandoned_total", "chain", "abandoned", "Chains that missed a step." },
	{ "chain_duration_seconds", "chain", "buckets", "Completed chains, end to end." },
	{ "stage_duration_seconds", "stage", "buckets", "Stages of completed chains.",
	  { { "stage", "index" }, { "from", "from" }, { "to", "to" } } },
	{ 0 },
};

static const struct option_spec options[] = {
	{ "chain", 0, OPTION_TEXT, SETTING(steps), "'A -> B'",
	  "split a latency into stages; or @FILE", .once = true },
	{ 0 },
};
// clang-format on

const struct view chain_view = {
	.name = "chain",
	.options = options,
	.needs = NEEDS_TRACER | NEEDS_PROBES | NEEDS_LATENCIES | NEEDS_OPEN_CALLS,
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &chain_type, &stage_type },
	.metrics = metrics,
	VIEW_LAYOUTS(layouts),
	.presenter = { sizeof(struct rows), make_rows },
};
