// SPDX-License-Identifier: MIT
#include "records/aggregator.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "records/latency.h"

/* The value of a field that holds several texts, counts or buckets. */
struct list {
	size_t count;
	struct vec texts;
	struct map positions; /* for FIELD_COUNTS: from a name to its index plus one */
	void *items;	      /* the counts or the buckets */
};

/* A field of a sum. It is a third the size of a struct value: a long run has 100,000 sums. */
struct cell {
	enum value_state state;
	union {
		u64 number;
		char *text;
		struct list *list;
	};
};

struct sum {
	const struct record_type *type;
	u64 key;
	long double squares; /* the sum of the squared durations in its distribution */
	struct cell cells[];
};

static u64 key_of(const struct record *record)
{
	u64 key = 0;

	for (size_t i = 0; i < record->type->field_count; i++) {
		const struct value *value = &record->values[i];
		enum field_role role = record->type->fields[i].role;
		char number[24] = "";

		if (role != ROLE_KEY && !role_names_process(role))
			continue;
		/* What stands in for a process, such as (throttled), has only its name. */
		if (role_names_process(role) && value->state != VALUE_SET)
			value++;
		if (value->state == VALUE_SET && !value->text)
			snprintf(number, sizeof(number), "%llu", value->number);
		key = map_key_of(key, value->text ? value->text : number);
	}
	return key;
}

/* Sums stop at INT64_MAX, because the JSON library's integers are signed. */
static u64 add_capped(u64 sum, u64 more)
{
	return min_u64(sum + more, INT64_MAX);
}

/*
 * Merges two sorted lists. Buckets are matched by their lower bound alone, because the last bucket
 * of a linear histogram ends at the longest call, which differs from one record to the next.
 */
static void add_buckets(struct list *list, const struct value *more)
{
	struct bucket *buckets = list->items;

	for (size_t i = 0, at = 0; i < more->number; i++) {
		const struct bucket *bucket = &more->buckets[i];

		while (at < list->count && buckets[at].low_ns < bucket->low_ns)
			at++;
		if (at == list->count || buckets[at].low_ns != bucket->low_ns) {
			memmove(&buckets[at + 1], &buckets[at],
				(list->count++ - at) * sizeof(*buckets));
			buckets[at] = (struct bucket){ .low_ns = bucket->low_ns };
		}
		buckets[at].high_ns = max_u64(buckets[at].high_ns, bucket->high_ns);
		buckets[at].count = add_capped(buckets[at].count, bucket->count);
	}
}

/* Named counts are matched by their names, and other items by their positions. */
static int add_items(struct list *list, const struct value *more)
{
	u64 *counts = list->items;

	for (size_t i = 0; i < more->number; i++) {
		const char *text = more->texts ? more->texts[i] : NULL;
		size_t at = i;

		if (text && more->counts) {
			size_t *position = map_find_or_add(&list->positions, map_key_of(0, text), 0,
							   NULL, sizeof(*position));

			if (!position)
				return -ENOMEM;
			if (!*position)
				*position = list->count + 1;
			at = *position - 1;
		}
		if (at == list->count) {
			if (text && vec_adopt(&list->texts, strdup(text)))
				return -ENOMEM;
			counts[list->count++] = 0;
		}
		if (more->counts)
			counts[at] = add_capped(counts[at], more->counts[i]);
	}
	return 0;
}

static int list_add(struct list *list, enum field_kind kind, const struct value *more)
{
	/* One extra, so that even an empty list has an array: reports test the pointer. */
	void *items = reallocarray(list->items, list->count + more->number + 1,
				   kind == FIELD_BUCKETS ? sizeof(struct bucket) : sizeof(u64));

	if (!items)
		return -ENOMEM;
	list->items = items;
	if (kind != FIELD_BUCKETS)
		return add_items(list, more);
	add_buckets(list, more);
	return 0;
}

static bool is_number(enum field_kind kind)
{
	return kind == FIELD_NUMBER || kind == FIELD_FLAG;
}

static void cell_clear(struct cell *cell, enum field_kind kind)
{
	if (kind == FIELD_TEXT) {
		free(cell->text);
	} else if (!is_number(kind) && cell->list) {
		vec_clear(&cell->list->texts, free);
		map_clear(&cell->list->positions, free);
		free(cell->list->items);
		free(cell->list);
	}
	*cell = (struct cell){ 0 };
}

static u64 combine(enum field_role role, u64 old, u64 more)
{
	switch (role) {
	case ROLE_SUM:
	case ROLE_SAMPLES:
		return add_capped(old, more);
	case ROLE_COUNTER:
		return old + more;
	case ROLE_MIN:
		return min_u64(old, more);
	case ROLE_MAX:
		return max_u64(old, more);
	default:
		return more;
	}
}

/* Combines @value, which is set, with @cell. The caller updates the cell's state. */
static int cell_add(struct cell *cell, const struct field *field, const struct value *value)
{
	if (is_number(field->kind)) {
		cell->number = cell->state == VALUE_SET ?
				       combine(field->role, cell->number, value->number) :
				       value->number;
		return 0;
	}
	if (field->role != ROLE_SUM)
		cell_clear(cell, field->kind);
	if (field->kind == FIELD_TEXT) {
		cell->text = strdup(value->text);
		return cell->text ? 0 : -ENOMEM;
	}
	if (!cell->list)
		cell->list = calloc(1, sizeof(*cell->list));
	return cell->list ? list_add(cell->list, field->kind, value) : -ENOMEM;
}

/* Recovers the sum of a distribution's squared durations from its standard deviation. */
static long double squares_in(const struct value *latency)
{
	long double count = latency[LATENCY_COUNT].number, total = latency[LATENCY_TOTAL].number;
	long double stdev = latency[LATENCY_STDEV].number;

	return count ? count * stdev * stdev + total * total / count : 0;
}

int aggregator_add(struct aggregator *aggregator, const struct record *record)
{
	const struct record_type *type = record->type;
	u64 key = key_of(record);
	struct sum *sum =
		map_find_or_add(&aggregator->by_key, (uintptr_t)type, key, &aggregator->sums,
				sizeof(*sum) + type->field_count * sizeof(struct cell));

	if (!sum)
		return -ENOMEM;
	sum->type = type;
	sum->key = key;
	for (size_t i = 0; i < type->field_count; i++) {
		const struct value *value = &record->values[i];
		struct cell *cell = &sum->cells[i];

		if (value->state == VALUE_SET && cell_add(cell, &type->fields[i], value))
			return -ENOMEM;
		if (value->state == VALUE_SET || cell->state == VALUE_ABSENT)
			cell->state = value->state;
		if (type->fields[i].role == ROLE_SAMPLES)
			sum->squares += squares_in(value);
	}
	return 0;
}

static struct value cell_value(const struct cell *cell, enum field_kind kind)
{
	const struct list *list = cell->list;

	if (cell->state != VALUE_SET)
		return (struct value){ .state = cell->state };
	if (is_number(kind))
		return value_number(cell->number);
	if (kind == FIELD_TEXT)
		return value_text(cell->text);
	if (kind == FIELD_BUCKETS)
		return value_buckets(list->items, list->count);
	return value_counts((const char *const *)list->texts.items,
			    kind == FIELD_LIST ? NULL : list->items, list->count);
}

/* Works out the ROLE_DERIVED fields of a distribution whose other fields have been added up. */
static void derive(struct value *latency, long double squares)
{
	long double count = max_u64(latency[LATENCY_COUNT].number, 1);
	long double mean = latency[LATENCY_TOTAL].number / count;
	long double stdev = roundl(sqrtl(fmaxl(squares / count - mean * mean, 0)));
	struct latency_summary summary = {
		.count = latency[LATENCY_COUNT].number,
		.total_ns = latency[LATENCY_TOTAL].number,
		.min_ns = latency[LATENCY_MIN].number,
		.max_ns = latency[LATENCY_MAX].number,
		.stdev_ns = (u64)fminl(stdev, INT64_MAX),
		.buckets = latency[LATENCY_BUCKETS].buckets,
		.bucket_count = latency[LATENCY_BUCKETS].number,
	};

	if (latency[LATENCY_BUCKETS].state == VALUE_SET)
		fill_latency(latency, &summary);
}

static void sum_read(const struct sum *sum, struct record *out)
{
	const struct field *fields = sum->type->fields;

	*out = (struct record){ .type = sum->type };
	/* Backwards, so that a distribution's fields are all read before its first is reached. */
	for (size_t i = sum->type->field_count; i--;) {
		out->values[i] = cell_value(&sum->cells[i], fields[i].kind);
		if (fields[i].role == ROLE_SAMPLES)
			derive(&out->values[i], sum->squares);
	}
}

bool aggregator_find(const struct aggregator *aggregator, struct record *record)
{
	const struct sum *sum =
		map_get(&aggregator->by_key, (uintptr_t)record->type, key_of(record));

	if (sum)
		sum_read(sum, record);
	return sum;
}

bool aggregator_next(const struct aggregator *aggregator, const struct record_type *type,
		     size_t *cursor, struct record *out)
{
	while (*cursor < aggregator->sums.count) {
		const struct sum *sum = aggregator->sums.items[(*cursor)++];

		if (sum->type == type) {
			sum_read(sum, out);
			return true;
		}
	}
	return false;
}

void aggregator_put(const struct aggregator *aggregator, const struct record_type *type,
		    struct timeframe timeframe, struct sink *sink)
{
	struct record sum;

	for (size_t cursor = 0; aggregator_next(aggregator, type, &cursor, &sum);) {
		sum.timeframe = timeframe;
		sink_put(sink, &sum);
	}
}

static void sum_free(void *item)
{
	struct sum *sum = item;

	for (size_t i = 0; i < sum->type->field_count; i++)
		cell_clear(&sum->cells[i], sum->type->fields[i].kind);
	free(sum);
}

int aggregator_revise(struct aggregator *aggregator,
		      int (*decide)(void *context, struct record *sum), void *context)
{
	struct vec *sums = &aggregator->sums;
	size_t count = sums->count, kept = 0;
	int result = 0;

	/* A move can append a new sum, which is kept without asking. */
	for (size_t at = 0; at < sums->count; at++) {
		struct sum *sum = sums->items[at];
		struct record record;
		int action;

		sum_read(sum, &record);
		action = at < count ? decide(context, &record) : REVISION_KEEP;
		if (action < 0)
			result = action;
		if (action < 0 || action == REVISION_KEEP) {
			sums->items[kept++] = sum;
			continue;
		}
		map_remove(&aggregator->by_key, (uintptr_t)sum->type, sum->key);
		if (action == REVISION_MOVE && aggregator_add(aggregator, &record))
			result = -ENOMEM;
		sum_free(sum);
	}
	sums->count = kept;
	return result;
}

void aggregator_clear(void *state)
{
	struct aggregator *aggregator = state;

	vec_clear(&aggregator->sums, sum_free);
	map_clear(&aggregator->by_key, NULL);
}
