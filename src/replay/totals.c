// SPDX-License-Identifier: MIT
#include "replay/totals.h"

#include "records/framing.h"
#include "replay/sum.h"

/* Compacting reads every sum, so it waits for this many folded processes, and more if many sums. */
#define COMPACT_BATCH 2048

/* Adds @record to the sum of @type that has its keys. Returns that, or NULL if memory ran out. */
static struct sum *add_as(struct totals *totals, const struct record_type *type,
			  const struct record *record, json_t *object)
{
	u64 key = sum_key(type, record);
	struct sum *sum = map_get(&totals->sums_by_key, (uintptr_t)type, key);

	if (!sum) {
		sum = sum_new(type, key);
		if (!sum || vec_push(&totals->sums, sum)) {
			free(sum);
			return NULL;
		}
		if (map_put(&totals->sums_by_key, (uintptr_t)type, key, sum))
			return NULL;
	}
	return sum_add(sum, record, object) ? NULL : sum;
}

static int add_row(struct totals *totals, const struct record *saved, json_t *object)
{
	struct record row = *saved;

	if (owners_assign(&totals->owners, &row) || !add_as(totals, row.type, &row, object))
		return -ENOMEM;
	return 0;
}

/* A process that is still running at the cut gets a `process` record from its `cpu` rows. */
static int add_to_process(struct totals *totals, const struct record *row)
{
	if (!record_has(row, "proc_id") || record_has(row, "folded") ||
	    bitset_has(&totals->ended, record_number(row, "proc_id")))
		return 0;
	return add_as(totals, record_type_named(totals->views, "process"), row, NULL) ? 0 : -ENOMEM;
}

static bool is_ended_process(const struct totals *totals, const struct sum *sum)
{
	return !sum->type->scoped && sum->type != &end_type &&
	       bitset_has(&totals->ended, sum_number(sum, "proc_id"));
}

static bool is_folded_row(const struct totals *totals, const struct sum *sum)
{
	return sum->type->scoped &&
	       (owners_is_folded(&totals->owners, sum_number(sum, "proc_id")) ||
		owners_is_folded(&totals->owners, sum_number(sum, "by_id")));
}

static int move_row(struct totals *totals, const struct sum *sum)
{
	struct decoded decoded = { 0 };
	int result = sum_read(sum, &decoded);

	if (!result)
		result = add_row(totals, &decoded.record, NULL);
	decoded_clear(&decoded);
	return result;
}

/* Moves the rows of folded processes to their groups, and frees the sums of ended processes. */
static int compact(struct totals *totals)
{
	struct vec *sums = &totals->sums;
	size_t count = sums->count, kept = 0;
	int result = 0;

	/* Moving a row can append one, which stays. */
	for (size_t at = 0; at < sums->count; at++) {
		struct sum *sum = sums->items[at];
		bool moves = at < count && is_folded_row(totals, sum);

		if (!moves && !is_ended_process(totals, sum)) {
			sums->items[kept++] = sum;
			continue;
		}
		map_remove(&totals->sums_by_key, (uintptr_t)sum->type, sum->key);
		if (moves && move_row(totals, sum))
			result = -ENOMEM;
		sum_free(sum);
	}
	sums->count = kept;
	owners_note_moved(&totals->owners);
	return result;
}

static int end_process(struct totals *totals, const struct record *process)
{
	if (bitset_add(&totals->ended, record_number(process, "proc_id")))
		return -ENOMEM;
	/* The totals end before this process did, so no group is to count it. */
	if (totals->intervals_over)
		return 0;
	if (owners_note_exit(&totals->owners, process))
		return -ENOMEM;
	if (totals->owners.moving.count > COMPACT_BATCH + totals->sums.count / 16)
		return compact(totals);
	return 0;
}

static void count_one(struct sum *sum, const char *name, bool counts)
{
	sum_set(sum, name, sum_number(sum, name) + counts);
}

/* Whether failed calls were logged is not saved, so they have no count until there is one. */
static int count_spawn(struct totals *totals, const struct record *record)
{
	struct sum *sum =
		add_as(totals, record_type_named(totals->views, "spawn_count"), record, NULL);
	bool failed = record_has(record, "errno");

	if (!sum)
		return -ENOMEM;
	count_one(sum, "calls", true);
	count_one(sum, "threads", !failed && record_number(record, "thread"));
	if (failed)
		count_one(sum, "errors", true);
	return 0;
}

int totals_add(struct totals *totals, const struct record *record, json_t *object)
{
	if (record_is(record, "cpu") && add_to_process(totals, record))
		return -ENOMEM;
	if (record->span.scope == SCOPE_INTERVAL)
		return add_row(totals, record, object);
	if (record_is(record, "interval") || record_is(record, "start"))
		return add_as(totals, &end_type, record, object) ? 0 : -ENOMEM;
	if (record_is(record, "process"))
		return end_process(totals, record);
	if (record_is(record, "spawn") ||
	    (record_is(record, "exec") && !record_number(record, "mention")))
		return count_spawn(totals, record);
	return 0;
}

static int put_sum(const struct totals *totals, struct sum *sum, u64 span_ns, struct sink *sink)
{
	u64 id = sum_number(sum, "proc_id");
	struct decoded decoded = { 0 };
	int result;

	if (owners_is_group(&totals->owners, id))
		sum_set(sum, "folded", owners_group_size(&totals->owners, id));
	result = sum_read(sum, &decoded);
	if (sum->type->scoped)
		decoded.record.span = (struct span){ .scope = SCOPE_TOTAL, .ns = span_ns };
	if (!result)
		sink->put(sink, &decoded.record);
	decoded_clear(&decoded);
	return result;
}

static int put_all(const struct totals *totals, const struct record_type *type, u64 span_ns,
		   struct sink *sink)
{
	struct sum *sum;

	vec_for_each(sum, &totals->sums) {
		if (sum->type == type && put_sum(totals, sum, span_ns, sink))
			return -ENOMEM;
	}
	return 0;
}

int totals_put(struct totals *totals, struct sink *sink)
{
	struct sum *end = totals->sums.items[0]; /* which the `start` record began */
	u64 span_ns = sum_number(end, "span_ns");

	if (compact(totals))
		return -ENOMEM;
	for (const struct view *const *view = totals->views; *view; view++)
		for (const struct record_type *const *type = (*view)->types; *type; type++)
			if (put_all(totals, *type, span_ns, sink))
				return -ENOMEM;
	sum_set(end, "span_ns", span_ns); /* it is absent if there was no interval */
	sum_set(end, "cut_off", true);
	return put_sum(totals, end, span_ns, sink);
}

void totals_clear(struct totals *totals)
{
	vec_clear(&totals->sums, sum_free);
	map_clear(&totals->sums_by_key, NULL);
	bitset_clear(&totals->ended);
	owners_clear(&totals->owners);
}
