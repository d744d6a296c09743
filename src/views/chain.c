// SPDX-License-Identifier: MIT
/* The `chain` record, and after it a `stage` record for each pair of steps. */

#include <string.h>

#include "account/chain.h"
#include "account/frames.h"
#include "records/labels.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define TEXT_SIZE 400
#define STEP_WIDTH 32

static const struct field stage_fields[] = {
	KEY_FIELD(F_index),  { F_from, FIELD_TEXT },   { F_to, FIELD_TEXT },
	DISTRIBUTION_FIELDS, SUM_FIELD(F_overhead_ns),
};

static const struct field chain_fields[] = {
	SUM_FIELD(F_started),
	SUM_FIELD(F_completed),
	SUM_FIELD(F_abandoned),
	{ F_abandoned_at, FIELD_NUMBERS, ROLE_SUM },
	{ F_steps, FIELD_LIST },
	DISTRIBUTION_FIELDS,
	SUM_FIELD(F_overhead_ns),
	SUM_FIELD(F_tail_calls),
	SUM_FIELD(F_abandoned_ns),
	{ F_abandoned_max_ns, FIELD_NUMBER, ROLE_MAX },
	SUM_FIELD(F_open),
	SUM_FIELD(F_open_ns),
	{ F_open_max_ns, FIELD_NUMBER, ROLE_MAX },
};

static const struct field row_fields[] = {
	{ F_label, FIELD_TEXT },
	{ F_caption, FIELD_TEXT },
	{ F_ends_at, FIELD_TEXT },
	DISTRIBUTION_FIELDS,
};

static void name_chain(const struct record *record, char out[FIGURE_NAME_SIZE])
{
	const struct value *steps = record_get(record, F_steps);

	if (steps->number)
		text_format(out, FIGURE_NAME_SIZE, "%s -> %s", steps->texts[0],
			    steps->texts[steps->number - 1]);
}

static void name_stage(const struct record *record, char out[FIGURE_NAME_SIZE])
{
	text_format(out, FIGURE_NAME_SIZE, "%s -> %s", record_text(record, F_from),
		    record_text(record, F_to));
}

static void shorten_chain(const char *name, size_t width, char out[NOTE_SIZE])
{
	stpcpy(out, "chain");
}

static void shorten_stage(const char *name, size_t width, char out[NOTE_SIZE])
{
	const char *arrow = strstr(name, " -> ");

	if (arrow)
		shorten_step(stpcpy(out, "to "), width - strlen("to "), arrow + strlen(" -> "));
	else
		shorten_function(out, width, name);
}

static const struct record_type stage_type = RECORD_TYPE(T_stage, stage_fields, .scoped = true);
static const struct record_type chain_type = RECORD_TYPE(T_chain, chain_fields, .scoped = true);
static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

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
	record_set(&record, F_started, ledger_calls(context->ledger, chain_subject(0), total));
	record_set(&record, F_completed, distribution_calls(whole));
	record_set(&record, F_abandoned, abandoned);
	record_set(&record, F_abandoned_at, value_counts(NULL, abandoned_at, steps->count));
	record_set(&record, F_steps, value_list((const char *const *)steps->items, steps->count));
	record_set(&record, F_overhead_ns, overhead(context, 0, (u32)steps->count - 1, total));
	record_set(&record, F_tail_calls, tail_calls(context, total));
	fill_lengths(&record, F_NONE, F_abandoned_ns, F_abandoned_max_ns,
		     ledger_read(context->ledger, ABANDONED_CHAINS, total));
	fill_lengths(&record, F_open, F_open_ns, F_open_max_ns,
		     ledger_read(context->ledger, OPEN_CHAINS, total));
	fill_distribution(&record, whole, context->config->scales[stage_scale(STAGE_TOTAL)],
			  context->state);
	sink_put(context->sink, &record);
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

		record_set(&record, F_overhead_ns, overhead(context, stage - 1, stage, total));
		fill_distribution(&record,
				  ledger_read(context->ledger, stage_subject(stage), total),
				  context->config->scales[stage_scale(stage)], context->state);
		sink_put(context->sink, &record);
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
	struct record row = record_as(&row_type, record);

	snprintf(shown, sizeof(shown), "%s%s", label, starred ? " *" : "");
	rows->any_starred |= starred && record->timeframe.scope == SCOPE_TOTAL;
	row.timeframe = (struct timeframe){ context->scope, rows->whole_ns };
	record_set(&row, F_label, shown);
	record_set(&row, F_caption, caption);
	record_set(&row, F_ends_at, ends_at);
	sink_put(context->sink, &row);
}

static void say_counts(const struct presenter_context *context, const struct record *chain)
{
	const struct value *abandoned_at = record_get(chain, F_abandoned_at),
			   *steps = record_get(chain, F_steps);
	char text[TEXT_SIZE], sum[DURATION_SIZE], max[DURATION_SIZE];

	text_format(text, sizeof(text),
		    "Chains: %llu started at %s, %llu completed, %llu abandoned",
		    record_number(chain, F_started), steps->number ? steps->texts[0] : "-",
		    record_number(chain, F_completed), record_number(chain, F_abandoned));
	put_remark(context, "%s", text);
	for (size_t step = 0; step < abandoned_at->number && step < steps->number; step++) {
		text_format(text, sizeof(text), "%llu abandoned at step %zu, %s",
			    abandoned_at->counts[step], step + 1, steps->texts[step]);
		if (abandoned_at->counts[step])
			put_remark(context, "%s", text);
	}
	if (record_number(chain, F_abandoned_ns))
		put_remark(context,
			   "Up to their last steps, abandoned chains took %s, and the longest %s",
			   duration_format(sum, record_number(chain, F_abandoned_ns)),
			   duration_format(max, record_number(chain, F_abandoned_max_ns)));
	if (record_number(chain, F_open))
		put_remark(context, "%llu still open, for %s so far, and the longest for %s",
			   record_number(chain, F_open),
			   duration_format(sum, record_number(chain, F_open_ns)),
			   duration_format(max, record_number(chain, F_open_max_ns)));
	if (record_number(chain, F_tail_calls))
		put_remark(
			context,
			"%llu calls of a uretprobe step ended in a tail call that could not be followed, so that step came early or never",
			record_number(chain, F_tail_calls));
}

static int make_rows(const struct presenter_context *context, const struct record *record)
{
	char label[24], caption[TEXT_SIZE], step[STEP_WIDTH + 1];
	struct rows *rows = context->state;

	if (record_is(record, T_end) && rows->any_starred) {
		put_sentence(context, T_footnote, OVERHEAD_NOTE);
	} else if (record_is(record, T_chain)) {
		rows->whole_ns = record_number(record, F_total_ns);
		put_row(context, record, "total", "End to end", "");
		say_counts(context, record);
	} else if (record_is(record, T_stage)) {
		snprintf(label, sizeof(label), "%llu", record_number(record, F_index));
		snprintf(caption, sizeof(caption), "Stage %s: %s -> %s", label,
			 record_text(record, F_from), record_text(record, F_to));
		put_row(context, record, label, caption,
			context->wide ? record_text(record, F_to) :
					shorten_step(step, STEP_WIDTH, record_text(record, F_to)));
	}
	return 0;
}

// clang-format off
const struct view chain_view = {
	.name = "chain",
	.needs = NEEDS_TRACER | NEEDS_PROBES | NEEDS_LATENCIES | NEEDS_OPEN_CALLS,
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &chain_type, &stage_type },
	.presenter = { sizeof(struct rows), make_rows },
	.options = LIST_OF(option_spec,
		{ "chain", 0, OPTION_TEXT, SETTING(steps), "'A -> B'",
		  "split a latency into stages; or @FILE", .once = true }),
	.layouts = LIST_OF(layout,
		REMARKS(.use = IN_BOTH),
		{
			.type = T_row, .use = IN_BOTH, .nonzero = F_count, .keeps_all = true,
			.title = "Stages", .histograms = true, .caption = F_caption,
			.columns = {
				{ "STAGE", F_label, COLUMN_NOTE }, { "COUNT", F_count, COLUMN_COUNT },
				{ "SHARE%", F_total_ns, COLUMN_PERCENT }, { "MEAN", F_mean_ns, COLUMN_LENGTH },
				{ "P50", F_p50_ns, COLUMN_LENGTH }, { "P99", F_p99_ns, COLUMN_LENGTH },
				{ "MAX", F_max_ns, COLUMN_LENGTH }, { "ENDS AT", F_ends_at, COLUMN_TAIL },
			},
		},
		SENTENCES(T_footnote)),
	.metrics = LIST_OF(metric,
		{ "chains_started_total", T_chain, F_started, "Chains that began." },
		{ "chains_abandoned_total", T_chain, F_abandoned, "Chains that missed a step." },
		{ "chain_duration_seconds", T_chain, F_buckets, "Completed chains, end to end." },
		{ "stage_duration_seconds", T_stage, F_buckets, "Stages of completed chains.",
		  { { "stage", F_index }, { "from", F_from }, { "to", F_to } } }),
	.comparisons = LIST_OF(comparison,
		{ T_chain, .table = 7, .title = "Stages", .name = name_chain, .shorten = shorten_chain,
		  .has_own_scale = true,
		  .rules = { { F_completed, RULE_CHOSEN, F_total_ns },
			     { F_abandoned, RULE_BAD | RULE_CHOSEN, F_abandoned_ns }, LATENCY_RULES(0) } },
		{ T_stage, .table = 7, .name = name_stage, .shorten = shorten_stage, .has_own_scale = true,
		  .rules = { LATENCY_RULES(0) } }),
};
// clang-format on
