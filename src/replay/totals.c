// SPDX-License-Identifier: MIT
#include "replay/totals.h"

#include "records/framing.h"

/*
 * Compaction reads every sum, so it waits until this many processes are due for it, and for more
 * when there are many sums.
 */
#define COMPACT_BATCH 2048

/* Adds @record to the sum of type @id, which takes the fields that both types have. */
static int add_as(struct totals *totals, enum type_id id, const struct record *record)
{
	struct record converted = record_as(record_type_of(totals->views, id), record);

	return aggregator_add(&totals->sums, &converted);
}

/* A process still running when the file ends gets a `process` record made of its `cpu` rows. */
static int add_to_process(struct totals *totals, const struct record *row)
{
	if (!record_has(row, F_proc_id) || record_has(row, F_folded) ||
	    bitset_has(&totals->ended, record_number(row, F_proc_id)))
		return 0;
	return add_as(totals, T_process, row);
}

/* Drops a rebuilt `process` record once the real one has been read, and moves compacted rows. */
static int decide(void *context, struct record *sum)
{
	struct totals *totals = context;

	if (record_is(sum, T_process) && bitset_has(&totals->ended, record_number(sum, F_proc_id)))
		return REVISION_DROP;
	if (!sum->type->scoped || !owners_any_compacted(&totals->owners, sum))
		return REVISION_KEEP;
	return owners_assign(&totals->owners, sum) ? -ENOMEM : REVISION_MOVE;
}

static int compact(struct totals *totals)
{
	int result = aggregator_revise(&totals->sums, decide, totals);

	map_clear(&totals->owners.moving, NULL);
	return result;
}

static int end_process(struct totals *totals, const struct record *process)
{
	if (bitset_add(&totals->ended, record_number(process, F_proc_id)))
		return -ENOMEM;
	/* This process exited after the last whole interval, so no rollup may count it. */
	if (totals->intervals_over)
		return 0;
	if (owners_note_exit(&totals->owners, process))
		return -ENOMEM;
	if (totals->owners.moving.count > COMPACT_BATCH + totals->sums.sums.count / 16)
		return compact(totals);
	return 0;
}

static bool has_turns(const struct record *record)
{
	return record_is(record, T_request) || record_is(record, T_peer);
}

static int remember_turns(struct totals *totals, const struct record *record)
{
	if (record_is(record, T_interval)) {
		aggregator_clear(&totals->last_turns);
		totals->last_turns = totals->next_turns;
		totals->next_turns = (struct aggregator){ 0 };
	}
	if (has_turns(record) && record->timeframe.scope == SCOPE_INTERVAL)
		return aggregator_add(&totals->next_turns, record);
	return 0;
}

/*
 * Only an address that is in the last interval has anything open. A row is renamed when its
 * listener is found, and no record then says that nothing is open under the old name.
 */
static void close_old_turns(const struct totals *totals, struct record *sum)
{
	struct record last = *sum;

	if (!has_turns(sum) || aggregator_find(&totals->last_turns, &last))
		return;
	record_set(sum, F_open, 0);
	record_set(sum, F_open_max_ns, 0);
	if (record_is(sum, T_request))
		record_set(sum, F_backlog, 0);
}

int totals_open(struct totals *totals, struct sink *sink)
{
	for (const struct view *const *view = totals->views; *view; view++)
		if (presenters_add(&totals->rebuilders, &(*view)->rebuilder,
				   (struct presenter_context){ sink }))
			return -ENOMEM;
	return 0;
}

int totals_add(struct totals *totals, const struct record *record)
{
	struct record row = *record;

	if (remember_turns(totals, record) || presenters_put(&totals->rebuilders, record))
		return -ENOMEM;
	if (record_is(record, T_cpu) && add_to_process(totals, record))
		return -ENOMEM;
	if (record_is(record, T_interval) || record_is(record, T_start))
		return add_as(totals, T_end, record);
	if (record_is(record, T_process))
		return end_process(totals, record);
	if (record->type->momentary)
		return 0;
	if (record->timeframe.scope != SCOPE_INTERVAL && !record_for_summary(record, &row))
		return 0;
	return owners_assign(&totals->owners, &row) ? -ENOMEM : aggregator_add(&totals->sums, &row);
}

int totals_hold_exit(struct totals *totals, const struct record *process)
{
	return aggregator_add(&totals->exits, process);
}

int totals_put_exits(struct totals *totals, struct sink *sink)
{
	const struct record_type *type = record_type_of(totals->views, T_process);
	struct record process;
	int result = 0;

	for (size_t cursor = 0;
	     !result && aggregator_next(&totals->exits, type, &cursor, &process);) {
		struct record rows = process;
		bool ran = aggregator_find(&totals->sums, &rows);

		for (size_t i = 0; i < type->field_count; i++)
			if (type->fields[i].role == ROLE_SUM)
				process.values[i].number = ran ? rows.values[i].number : 0;
		result = end_process(totals, &process);
		sink_put(sink, &process);
	}
	aggregator_clear(&totals->exits);
	return result;
}

static void put_sums(const struct totals *totals, const struct record_type *type, u64 timeframe_ns,
		     struct sink *sink)
{
	struct record sum;

	for (size_t cursor = 0; aggregator_next(&totals->sums, type, &cursor, &sum);) {
		owners_fill_folded(&totals->owners, &sum);
		close_old_turns(totals, &sum);
		if (type->scoped)
			sum.timeframe = (struct timeframe){ SCOPE_TOTAL, timeframe_ns };
		sink_put(sink, &sum);
	}
}

int totals_put(struct totals *totals, struct sink *sink)
{
	struct record end = { .type = &end_type };

	if (compact(totals))
		return -ENOMEM;
	if (!aggregator_find(&totals->sums, &end))
		return 0;
	record_field(&end, F_span_ns)->state = VALUE_SET; /* to 0, if there was no interval */
	record_set(&end, totals->cut_off ? F_cut_off : F_excerpt, true);
	for (const struct view *const *view = totals->views; *view; view++)
		for (const struct record_type *const *type = (*view)->types; *type; type++)
			put_sums(totals, *type, record_number(&end, F_span_ns), sink);
	if (presenters_put(&totals->rebuilders, &end))
		return -ENOMEM;
	sink_put(sink, &end);
	return 0;
}

void totals_clear(struct totals *totals)
{
	presenters_clear(&totals->rebuilders);
	aggregator_clear(&totals->sums);
	aggregator_clear(&totals->last_turns);
	aggregator_clear(&totals->next_turns);
	aggregator_clear(&totals->exits);
	bitset_clear(&totals->ended);
	owners_clear(&totals->owners);
}
