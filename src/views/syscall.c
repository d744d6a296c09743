// SPDX-License-Identifier: MIT
/*
 * The `syscall` record: one system call, over all of the target's threads. The `open_syscall`
 * record: the calls of one name that have not returned.
 */
#include <string.h>

#include "account/sleep.h"
#include "records/aggregator.h"
#include "util/text.h"
#include "views/fields.h"

#define REMARK_SIZE 512

static const struct field fields[] = {
	NAME_FIELD(F_name),
	NAME_FIELD(F_abi),
	SUM_FIELD(F_calls),
	SUM_FIELD(F_errors),
	{ F_errnos, FIELD_COUNTS, ROLE_SUM },
	SUM_FIELD(F_restarts),
	SUM_FIELD(F_oncpu_ns),
	SUM_FIELD(F_offcpu_ns),
	DISTRIBUTION_FIELDS,
};

/* The 64-bit ABIs are left out of the name, so that runs on different machines can be compared. */
static void name_call(const struct record *record, char out[FIGURE_NAME_SIZE])
{
	const char *abi = record_text(record, F_abi);
	bool compat = text_lists("i386 x32 arm", abi, strlen(abi));

	text_format(out, FIGURE_NAME_SIZE, "%s%s%s", compat ? abi : "", compat ? ":" : "",
		    record_text(record, F_name));
}

static const struct record_type type = RECORD_TYPE(T_syscall, fields, .scoped = true);

static const struct field open_fields[] = {
	NAME_FIELD(F_name),
	NAME_FIELD(F_abi),
	SUM_FIELD(F_threads),
	SUM_FIELD(F_open_ns),
	{ F_max_ns, FIELD_NUMBER, ROLE_MAX },
};

static const struct record_type open_type =
	RECORD_TYPE(T_open_syscall, open_fields, .scoped = true, .momentary = true);

/* The ledger has a distribution for each outcome of a call. This is their sum. */
struct call_sum {
	struct distribution distribution;
	u64 calls;
	u64 errors;
	u64 restarts;
	size_t errno_count;
};

struct syscall_state {
	struct bucket_room room;
	char names[MAX_ERRNO + 1][ERRNO_NAME_SIZE];
	const char *errnos[MAX_ERRNO]; /* the commonest first */
	u64 counts[MAX_ERRNO];
};

static int add_outcome(struct call_sum *sum, struct syscall_state *state, u32 outcome,
		       const struct distribution *distribution)
{
	u64 calls = distribution_calls(distribution);

	sum->calls += calls;
	if (outcome_is_restart(outcome)) {
		sum->restarts += calls;
	} else if (outcome && calls) {
		size_t at = sum->errno_count++;

		sum->errors += calls;
		for (; at && state->counts[at - 1] < calls; at--) {
			state->errnos[at] = state->errnos[at - 1];
			state->counts[at] = state->counts[at - 1];
		}
		state->errnos[at] = errno_name(state->names[outcome], outcome);
		state->counts[at] = calls;
	}
	return distribution_merge(&sum->distribution, distribution);
}

static void put_call(const struct view_context *context, struct timeframe timeframe, u64 subject,
		     const struct call_sum *sum)
{
	struct syscall_name call = syscall_name(subject);
	struct latency_part sums = distribution_sums(&sum->distribution);
	struct syscall_state *state = context->state;
	struct record record = { &type, .timeframe = timeframe };

	record_set(&record, F_name, call.name);
	record_set(&record, F_abi, call.abi);
	record_set(&record, F_calls, sum->calls);
	record_set(&record, F_errors, sum->errors);
	record_set(&record, F_errnos, value_counts(state->errnos, state->counts, sum->errno_count));
	record_set(&record, F_restarts, sum->restarts);
	record_set(&record, F_oncpu_ns, sums.oncpu_ns);
	record_set(&record, F_offcpu_ns, sums.total_ns - sums.oncpu_ns);
	fill_distribution(&record, &sum->distribution, context->config->scales[0], &state->room);
	sink_put(context->sink, &record);
}

static u64 subject_at(const struct vec *entries, size_t at)
{
	return ((const struct aggregate_entry *)entries->items[at])->key.dimension;
}

/* Sorted by subject, the outcomes of one system call come together. */
static int put_returned(const struct view_context *context, struct timeframe timeframe)
{
	bool total = timeframe.scope == SCOPE_TOTAL;
	struct aggregate_entry *entry;
	struct call_sum sum = { 0 };
	struct vec sorted = { 0 };
	int result = 0;

	vec_for_each(entry, aggregate_entries(&context->ledger->aggregates[VIEW_SYSCALL], total)) {
		if (vec_push(&sorted, entry))
			result = -ENOMEM;
	}
	vec_sort_by(&sorted, struct aggregate_entry, key.dimension, vec_ascending);
	for (size_t at = 0; !result && at < sorted.count; at++) {
		u64 subject = subject_at(&sorted, at);

		result = add_outcome(&sum, context->state, subject_outcome(subject),
				     entry_distribution(sorted.items[at], total));
		if (!result && at + 1 < sorted.count &&
		    !((subject_at(&sorted, at + 1) ^ subject) >> OUTCOME_BITS))
			continue;
		if (sum.calls && !result)
			put_call(context, timeframe, subject, &sum);
		distribution_clear(&sum.distribution);
		sum = (struct call_sum){ 0 };
	}
	vec_clear(&sorted, NULL);
	return result;
}

/* A call that began before the run has lasted at least as long as its sleep. */
static int add_open_call(struct aggregator *calls, const struct sleeper *sleeper)
{
	u64 subject = sleeper->call ? sleeper->call : kind_call(sleeper->kind);
	u64 ns = sleeper->call ? sleeper->call_ns : sleeper->for_ns;
	struct record record = { &open_type };
	struct syscall_name call;

	if (!subject)
		return 0;
	call = syscall_name(subject);
	record_set(&record, F_name, call.name);
	record_set(&record, F_abi, call.abi);
	record_set(&record, F_threads, 1);
	record_set(&record, F_open_ns, ns);
	record_set(&record, F_max_ns, ns);
	return aggregator_add(calls, &record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	int result = put_returned(context, timeframe);
	struct aggregator calls = { 0 };
	const struct sleeper *sleeper;

	vec_for_each(sleeper, &context->ledger->sleepers.all) {
		if (!result)
			result = add_open_call(&calls, sleeper);
	}
	aggregator_put(&calls, &open_type, timeframe, context->sink);
	aggregator_clear(&calls);
	return result;
}

/* The commonest errno, and how many others there were. */
static void errno_note(const struct record *record, char out[NOTE_SIZE])
{
	const struct value *errnos = record_get(record, F_errnos);

	if (errnos->number > 1)
		snprintf(out, NOTE_SIZE, "%s+%llu", errnos->texts[0], errnos->number - 1);
	else
		snprintf(out, NOTE_SIZE, "%s", errnos->number ? errnos->texts[0] : "");
}

static int list_errors(const struct presenter_context *context, const struct record *record)
{
	const struct value *errnos;
	char text[REMARK_SIZE];
	size_t used;

	if (record->timeframe.scope != SCOPE_TOTAL || !record_is(record, T_syscall))
		return 0;
	errnos = record_get(record, F_errnos);
	syscall_note(record, text);
	used = strlen(text);
	for (size_t i = 0; i < errnos->number && used < sizeof(text); i++)
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s %llu %s",
					 i ? "," : ":", errnos->counts[i], errnos->texts[i]);
	if (errnos->number)
		put_remark(context, "%s", text);
	return 0;
}

// clang-format off
#define CALL_COLUMNS \
	{ "SYSCALL", F_NONE, COLUMN_NAME, syscall_note }, { "CALLS", F_calls, COLUMN_COUNT }, \
	{ "ONCPU", F_oncpu_ns, COLUMN_TIME }, { "OFFCPU", F_offcpu_ns, COLUMN_TIME }, \
	{ "MEAN", F_mean_ns, COLUMN_LENGTH }, { "P50", F_p50_ns, COLUMN_LENGTH }, \
	{ "P99", F_p99_ns, COLUMN_LENGTH }, { "MAX", F_max_ns, COLUMN_LENGTH }, \
	{ "ERRORS", F_errors, COLUMN_COUNT }

#define CALL_LABELS { "syscall", F_name }, { "abi", F_abi }

const struct view syscall_view = {
	.name = "syscall",
	.needs = NEEDS_TRACER | NEEDS_LATENCIES,
	.state_size = sizeof(struct syscall_state),
	.put_records = put_records,
	.types = { &type, &open_type },
	.presenter = { .put = list_errors },
	.options = LIST_OF(option_spec,
		{ "syscalls", 's', OPTION_VIEW, .help = "count and time system calls (slows all syscalls)" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_syscall, .use = IN_INTERVALS, .rank_by = { F_oncpu_ns },
			.also_keep = F_offcpu_ns,
			.columns = { CALL_COLUMNS, { "ERRNO", F_NONE, COLUMN_NOTE, errno_note } },
		}, {
			.type = T_syscall, .title = "System calls",
			.rank_by = { F_oncpu_ns }, .also_keep = F_offcpu_ns, .histograms = true, .caption = F_name,
			.columns = { CALL_COLUMNS },
		}, {
			.type = T_open_syscall, .use = IN_BOTH, .title = "Calls that have not returned",
			.rank_by = { F_open_ns },
			.columns = {
				{ "STILL OPEN", F_NONE, COLUMN_NAME, syscall_note }, { "THREADS", F_threads, COLUMN_COUNT },
				{ "SO FAR", F_open_ns, COLUMN_TIME }, { "MAX", F_max_ns, COLUMN_LENGTH },
			},
		},
		REMARKS(.title = "Failed system calls")),
	.metrics = LIST_OF(metric,
		{ "syscalls_total", T_syscall, F_calls, "System calls that returned.", { CALL_LABELS } },
		{ "syscall_errors_total", T_syscall, F_errnos,
		  "System calls that failed.", { CALL_LABELS, { "errno", F_errnos } } },
		{ "syscall_oncpu_seconds_total", T_syscall, F_oncpu_ns,
		  "On-CPU time in system calls.", { CALL_LABELS } },
		{ "syscall_duration_seconds", T_syscall, F_buckets,
		  "System calls, asleep or not.", { CALL_LABELS } }),
	.comparisons = LIST_OF(comparison,
		{ T_syscall, .table = 5, .title = "System calls", .name = name_call,
		  .rules = { { F_calls, 0, F_oncpu_ns }, { F_errors, RULE_BAD, .each_ns = 1000 },
			     { F_oncpu_ns, RULE_BAD }, { F_offcpu_ns, RULE_BAD | RULE_ASLEEP }, LATENCY_RULES(RULE_ASLEEP) } }),
};
// clang-format on
