// SPDX-License-Identifier: MIT
/*
 * What only a runtime knows. A `gc` record is a JVM's collector, a `lock_holder` record a backend
 * that kept others of PostgreSQL's waiting, and a `goroutines` record those that waited in one
 * place.
 */
#include "records/aggregator.h"
#include "records/labels.h"
#include "stats/runtime_sums.h"
#include "views/fields.h"

#define NAME_LENGTH 44

static const struct field gc_fields[] = {
	WHO_FIELDS,
	SUM_FIELD(F_count),
	SUM_FIELD(F_pause_ns),
	SUM_FIELD(F_oncpu_ns),
};
static const struct field holder_fields[] = { KEY_FIELD(F_holder_pid), SUM_FIELD(F_sleep_ns) };
static const struct field goroutine_fields[] = {
	WHO_FIELDS,
	NAME_FIELD(F_reason),
	NAME_FIELD(F_caller),
	{ F_in_request, FIELD_FLAG, ROLE_KEY },
	{ F_stack, FIELD_LIST },
	SUM_FIELD(F_samples),
	SUM_FIELD(F_total_ns),
};
static const struct field row_fields[] = {
	NAME_FIELD(F_reason),
	NAME_FIELD(F_name),
	SUM_FIELD(F_total_ns),
};

static const struct record_type gc_type = RECORD_TYPE(T_gc, gc_fields, .scoped = true);
static const struct record_type holder_type =
	RECORD_TYPE(T_lock_holder, holder_fields, .scoped = true);
static const struct record_type goroutine_type = RECORD_TYPE(T_goroutines, goroutine_fields);
static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

static void fill_goroutines(struct record *record, const struct stack *stack,
			    enum goroutine_wait wait, const u64 *sums)
{
	record_set(record, F_reason, goroutine_wait_name(wait));
	record_set(record, F_caller, stack ? stack->caller : NULL);
	record_set(record, F_in_request, stack && stack->marks.in_request);
	record_set(record, F_stack,
		   value_list(stack ? stack->frames : NULL, stack ? stack->count : 0));
	record_set(record, F_samples, sums[0]);
	record_set(record, F_total_ns, sums[1]);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct ledger *ledger = context->ledger;
	bool total = timeframe.scope == SCOPE_TOTAL;
	const struct aggregate_entry *entry;

	vec_for_each(entry, aggregate_entries(&ledger->aggregates[VIEW_RUNTIME], total)) {
		u32 topic = (u32)(entry->key.dimension >> 32), number = (u32)entry->key.dimension;
		const u64 *sums = entry_sums(entry, total);
		struct record record = { &gc_type, .timeframe = timeframe };

		if (topic == TOPIC_GC) {
			record_set(&record, F_count, sums[GC_COUNT]);
			record_set(&record, F_pause_ns, sums[GC_PAUSE_NS]);
			record_set(&record, F_oncpu_ns, sums[GC_ONCPU_NS]);
		} else if (topic == TOPIC_LOCK_HOLDER) {
			record.type = &holder_type;
			record_set(&record, F_holder_pid, value_id(number));
			record_set(&record, F_sleep_ns, sums[0]);
		} else if (total) {
			record = (struct record){ &goroutine_type };
			fill_goroutines(&record, stack_table_at(&ledger->goroutine_stacks, number),
					topic - TOPIC_GOROUTINES, sums);
		} else {
			continue;
		}
		if (topic != TOPIC_LOCK_HOLDER)
			fill_who(&record, entry->key.process, NULL);
		sink_put(context->sink, &record);
	}
	return 0;
}

/* A row has all the stacks of one reason and one caller. */
static int present(const struct presenter_context *context, const struct record *record)
{
	struct aggregator *rows = context->state;
	char name[4 * NAME_LENGTH + 1];
	struct record row;

	if (record_is(record, T_end))
		aggregator_put(rows, &row_type, (struct timeframe){ 0 }, context->sink);
	if (!record_is(record, T_goroutines))
		return 0;
	row = record_as(&row_type, record);
	record_set(&row, F_name,
		   shorten_function(name, context->wide ? sizeof(name) - 1 : NAME_LENGTH,
				    record_text(record, F_caller)));
	return aggregator_add(rows, &row);
}

static void release(void *state)
{
	aggregator_clear(state);
}

// clang-format off
const struct view runtime_view = {
	.name = "runtime",
	.put_records = put_records,
	.types = { &gc_type, &holder_type, &goroutine_type },
	.presenter = { sizeof(struct aggregator), present, release },
	.layouts = LIST_OF(layout,
		{
			.type = T_gc, .title = "Garbage collection", .rank_by = { F_oncpu_ns },
			.columns = {
				PROCESS_COLUMNS, { "PAUSES", F_count, COLUMN_COUNT },
				{ "PAUSED", F_pause_ns, COLUMN_TIME }, { "ONCPU", F_oncpu_ns, COLUMN_TIME },
			},
		},
		{
			.type = T_row, .title = "Goroutines that waited; this is not thread time", .rank_by = { F_total_ns },
			.columns = {
				{ "TIME", F_total_ns, COLUMN_LENGTH }, { "ON", F_reason, COLUMN_NOTE },
				{ "FUNCTION", F_name, COLUMN_TAIL },
			},
		}),
	.metrics = LIST_OF(metric,
		{ "gc_pause_seconds_total", T_gc, F_pause_ns,
		  "Time for which a JVM's collector stopped it.", { COMM_LABEL } }),
	.comparisons = LIST_OF(comparison,
		{ T_gc, .table = 3, .named_by = F_comm, .rules = { { F_pause_ns, RULE_BAD } } }),
};
// clang-format on
