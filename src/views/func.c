// SPDX-License-Identifier: MIT
/* The `func` record: one function, over all of the target's threads. */
#include <string.h>

#include "account/frames.h"
#include "records/labels.h"
#include "records/framing.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define NAME_WIDTH 30
#define REMARK_SIZE 512
#define MOST_UNLOADED 16
#define NOTE_NAME_WIDTH 100

static const struct field fields[] = {
	{ F_name, FIELD_TEXT },
	NAME_FIELD(F_symbol),
	NAME_FIELD(F_object),
	SUM_FIELD(F_calls),
	SUM_FIELD(F_untimed),
	{ F_untimed_reason, FIELD_TEXT },
	SUM_FIELD(F_self_ns),
	SUM_FIELD(F_offcpu_ns),
	{ F_probe_cost_ns, FIELD_NUMBER },
	{ F_return_probe, FIELD_FLAG },
	SUM_FIELD(F_tail_calls),
	DISTRIBUTION_FIELDS,
	SUM_FIELD(F_overhead_ns),
	{ F_loaded, FIELD_FLAG },
	SUM_FIELD(F_open),
	SUM_FIELD(F_open_ns),
	{ F_open_max_ns, FIELD_NUMBER, ROLE_MAX },
};

static const struct record_type type = RECORD_TYPE(T_func, fields, .scoped = true);

/* The cost is timed on an empty function of procstat's own, once, before the first interval. */
static struct value probe_cost(const struct ledger *ledger, const struct function *function)
{
	u64 subject = function_subject(function->cost);
	const struct distribution *empty_calls =
		ledger_read(ledger, subject, ledger_calls(ledger, subject, true) != 0);

	return value_if(distribution_sums(empty_calls).count,
			distribution_quantile(empty_calls, 500));
}

/* Why some of a function's calls have no length, or NULL if all have one. */
static const char *reason_of(const struct function *function, u64 untimed, bool kretprobe)
{
	if (function->untimed || !untimed)
		return function->untimed;
	if (kretprobe)
		return "no return was seen: still running, or more tasks were in it at once than its kretprobe has room for";
	if (function->in_kernel)
		return "no return was seen: still running, or the kernel skipped the probe";
	return function->return_probe ?
		       "no return was seen: still running, left by longjmp or exit, or nested over 64 deep" :
		       "no exit was seen: still running, or left by an exception, longjmp, exit or a switch of stacks";
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct ledger *ledger = context->ledger;
	const struct vec *functions = &context->config->plan.functions;
	bool total = timeframe.scope == SCOPE_TOTAL;

	for (u32 index = 0; index < functions->count; index++) {
		const struct function *function = functions->items[index];
		const struct distribution *calls =
			ledger_read(ledger, function_subject(index), total);
		u64 tail_calls = ledger_calls(ledger, tail_calls_subject(index), total);
		const struct distribution *open =
			ledger_read(ledger, open_calls_subject(index), total);
		u64 overhead_ns = ledger_cost_ns(
			ledger, ledger_traps(ledger, function_traps_subject(index, 0), total));
		/* These are counted one by one, so a boundary can leave any of them on its own. */
		bool has_figures = distribution_calls(calls) || tail_calls ||
				   distribution_calls(open) || overhead_ns;
		const struct probed_file *file = function->file;
		bool loaded = file && bitset_has(&ledger->probes.loaded_files, file->index);
		struct record record = { &type, .timeframe = timeframe };
		struct latency_part sums;

		if (function->own || function->helper || !(total || has_figures))
			continue;
		sums = distribution_sums(calls);
		record_set(&record, F_name, function->name);
		record_set(&record, F_symbol, function->symbol);
		record_set(&record, F_object, function->object);
		record_set(&record, F_calls,
			   value_if(!function->unprobed, distribution_calls(calls)));
		record_set(&record, F_untimed,
			   value_if(!function->unprobed, distribution_untimed(calls)));
		record_set(&record, F_untimed_reason,
			   reason_of(function, distribution_untimed(calls),
				     bitset_has(&ledger->probes.kretprobes, index)));
		record_set(&record, F_self_ns, value_if(!function->untimed, sums.self_ns));
		record_set(&record, F_offcpu_ns,
			   value_if(!function->untimed && !function->goroutines,
				    sums.total_ns - sums.oncpu_ns));
		record_set(&record, F_probe_cost_ns, probe_cost(ledger, function));
		record_set(&record, F_return_probe, function->return_probe);
		record_set(&record, F_tail_calls, tail_calls);
		record_set(&record, F_overhead_ns,
			   value_if(function->cost != NO_FUNCTION, overhead_ns));
		record_set(&record, F_loaded, value_if(loaded || (file && file->watched), loaded));
		fill_lengths(&record, F_open, F_open_ns, F_open_max_ns, open);
		fill_distribution(&record, calls, context->config->scales[0], context->state);
		sink_put(context->sink, &record);
	}
	return 0;
}

/* An older saved run has no `overhead_ns`, and only gives the cost of a call's own probes. */
static bool is_mostly_cost(const struct record *record)
{
	return record_has(record, F_mean_ns) &&
	       (is_mostly_overhead(record) ||
		record_number(record, F_mean_ns) < 2 * record_number(record, F_probe_cost_ns));
}

static const char *cost_suffix(const struct record *record)
{
	return is_mostly_cost(record) ? " *" : "";
}

static void name_note(const struct record *record, char out[NOTE_SIZE])
{
	const char *suffix = cost_suffix(record);

	shorten_function(out, NAME_WIDTH - strlen(suffix), record_text(record, F_name));
	stpcpy(out + strlen(out), suffix);
}

static void offcpu_note(const struct record *record, char out[NOTE_SIZE])
{
	if (record_has(record, F_offcpu_ns) && record_number(record, F_count))
		snprintf(out, NOTE_SIZE, "%7.1f",
			 percent_of(record_number(record, F_offcpu_ns),
				    record_number(record, F_total_ns)));
	else
		snprintf(out, NOTE_SIZE, "%7s", "-");
}

struct notes {
	struct vec uncalled; /* names */
	size_t caveats;
	u64 cost_ns;
	bool nested_cost;    /* a function has its * because of the probes within it */
	struct map unloaded; /* the set of files that have been named */
};

/* Counts a caveat, and returns whether it is among the first --top, which are shown. */
static bool shows_caveat(const struct presenter_context *context)
{
	return ((struct notes *)context->state)->caveats++ < context->top || !context->top;
}

static int note_unloaded(const struct presenter_context *context, const char *path)
{
	struct notes *notes = context->state;
	u64 key = map_key_of(0, path);
	char text[REMARK_SIZE];

	if (notes->unloaded.count == MOST_UNLOADED || map_get(&notes->unloaded, key, 0))
		return 0;
	text_format(text, sizeof(text), "Not loaded by the target: %s", path);
	put_remark(context, "%s", text);
	return map_put(&notes->unloaded, key, 0, notes);
}

static int note_function(const struct presenter_context *context, const struct record *record)
{
	struct notes *notes = context->state;
	const char *reason = record_get(record, F_untimed_reason)->text;
	char name[NOTE_NAME_WIDTH + 1];

	shorten_function(name, NOTE_NAME_WIDTH, record_text(record, F_name));
	if (record_has(record, F_loaded) && !record_number(record, F_loaded))
		return note_unloaded(context, record_text(record, F_object));
	if (is_mostly_cost(record)) {
		u64 own_ns = record_number(record, F_probe_cost_ns);

		notes->cost_ns = max_u64(notes->cost_ns, own_ns);
		notes->nested_cost |= record_number(record, F_mean_ns) >= 2 * own_ns;
	}
	if (reason && record_number(record, F_calls) && shows_caveat(context))
		put_remark(context, "%s: %llu untimed, as %s", name,
			   record_number(record, F_untimed), reason);
	if (reason && !record_has(record, F_calls) && shows_caveat(context))
		put_remark(context, "%s: not probed, as %s", name, reason);
	if (record_number(record, F_tail_calls) && shows_caveat(context))
		put_remark(context,
			   "%s: %llu timed only up to a tail call, which could not be followed",
			   name, record_number(record, F_tail_calls));
	if (record_has(record, F_calls) && !record_number(record, F_calls))
		return vec_adopt(&notes->uncalled, strdup(name));
	return 0;
}

/* With --top 0 there may be thousands of names, so each gets a line. */
static void say_uncalled(const struct presenter_context *context, const char *label)
{
	const struct vec *names = &((struct notes *)context->state)->uncalled;
	char list[REMARK_SIZE] = "", *end = list;
	size_t shown = 0;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];

		if (!context->top) {
			put_remark(context, "%s: %s", label, name);
		} else if (i < context->top &&
			   strlen(list) + strlen(name) < REMARK_SIZE - NOTE_NAME_WIDTH) {
			end += sprintf(end, "%s%s", *list ? ", " : "", name);
			shown++;
		}
	}
	if (context->top && names->count > shown)
		put_remark(context, "%s: %s, and %zu more (--top 0 shows all)", label, list,
			   names->count - shown);
	else if (shown)
		put_remark(context, "%s: %s", label, list);
}

static int write_notes(const struct presenter_context *context, const struct record *record)
{
	const struct notes *notes = context->state;
	char cost[DURATION_SIZE];

	if (context->scope == SCOPE_TOTAL && record_is(record, T_func))
		return note_function(context, record);
	if (!record_is(record, T_end))
		return 0;
	if (context->top && notes->caveats > context->top)
		put_remark(context, "and %llu more such notes; --top 0 shows all",
			   sat_sub(notes->caveats, context->top));
	if (notes->cost_ns)
		put_remark(
			context,
			"* Mostly the probes' own cost, which adds up to %s to each call's time%s.",
			duration_format(cost, notes->cost_ns),
			notes->nested_cost ? ", and more for each probed call within it" : "");
	/* A function may have been called while a member had no probes. */
	say_uncalled(context, was_lost(record, LOSS_UNPROBED) ? "No call seen" : "Never called");
	return 0;
}

static void release_notes(void *state)
{
	vec_clear(&((struct notes *)state)->uncalled, free);
	map_clear(&((struct notes *)state)->unloaded, NULL);
}

// clang-format off
#define NAME_COLUMN { "FUNCTION", F_name, COLUMN_NAME, name_note, cost_suffix }
#define SUM_COLUMNS \
	{ "CALLS", F_calls, COLUMN_COUNT }, { "TOTAL", F_total_ns, COLUMN_LENGTH }, \
	{ "SELF", F_self_ns, COLUMN_TIME }

#define FUNC_LABELS { "function", F_name }, { "object", F_object }

const struct view func_view = {
	.name = "func",
	.needs = NEEDS_TRACER | NEEDS_PROBES | NEEDS_LATENCIES | NEEDS_OPEN_CALLS,
	.state_size = sizeof(struct bucket_room),
	.put_records = put_records,
	.types = { &type },
	.presenter = { sizeof(struct notes), write_notes, release_notes },
	.options = LIST_OF(option_spec,
		{ "func", 'f', OPTION_LIST, SETTING(functions), "GLOB[@OBJ]",
		  "time functions, of a file, a library or the kernel" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_func, .use = IN_INTERVALS, .nonzero = F_calls,
			.rank_by = { F_total_ns, F_calls },
			.columns = {
				NAME_COLUMN, SUM_COLUMNS, { "MEAN", F_mean_ns, COLUMN_LENGTH },
				{ "P50", F_p50_ns, COLUMN_LENGTH }, { "P99", F_p99_ns, COLUMN_LENGTH },
				{ "MAX", F_max_ns, COLUMN_LENGTH },
			},
		}, {
			.type = T_func, .nonzero = F_calls, .title = "Functions",
			.rank_by = { F_total_ns, F_open_ns, F_calls },
			.columns = {
				NAME_COLUMN, SUM_COLUMNS, { "OFFCPU%", F_NONE, COLUMN_NOTE, offcpu_note },
				{ "UNTIMED", F_untimed, COLUMN_COUNT },
			},
		}, {
			.type = T_func, .nonzero = F_open,
			.title = "Functions that have not returned", .rank_by = { F_open_ns },
			.columns = {
				NAME_COLUMN, { "CALLS", F_open, COLUMN_COUNT },
				{ "SO FAR", F_open_ns, COLUMN_LENGTH }, { "MAX", F_open_max_ns, COLUMN_LENGTH },
			},
		}, {
			.type = T_func, .nonzero = F_count, .title = "Time per call",
			.rank_by = { F_total_ns, F_calls }, .histograms = true, .caption = F_name,
			.columns = {
				NAME_COLUMN, { "MEAN", F_mean_ns, COLUMN_LENGTH },
				{ "STDEV", F_stdev_ns, COLUMN_LENGTH }, { "MIN", F_min_ns, COLUMN_LENGTH },
				{ "P50", F_p50_ns, COLUMN_LENGTH }, { "P90", F_p90_ns, COLUMN_LENGTH },
				{ "P99", F_p99_ns, COLUMN_LENGTH }, { "MAX", F_max_ns, COLUMN_LENGTH },
			},
		},
		REMARKS()),
	.metrics = LIST_OF(metric,
		{ "function_calls_total", T_func, F_calls, "Calls, timed or not.", { FUNC_LABELS } },
		{ "function_self_seconds_total", T_func, F_self_ns,
		  "Time in calls, less timed callees'.", { FUNC_LABELS } },
		{ "function_offcpu_seconds_total", T_func, F_offcpu_ns,
		  "Time in calls, off a CPU.", { FUNC_LABELS } },
		{ "function_duration_seconds", T_func, F_buckets, "Timed calls.", { FUNC_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_func, .table = 6, .title = "Functions", .named_by = F_name, .has_own_scale = true,
		  .rules = { { F_calls, RULE_CHOSEN, F_total_ns }, { F_total_ns, RULE_BAD | RULE_CHOSEN },
			     { F_self_ns, RULE_BAD | RULE_CHOSEN }, LATENCY_RULES(0) } }),
};
// clang-format on
