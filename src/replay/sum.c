// SPDX-License-Identifier: MIT
#include "replay/sum.h"

#include <math.h>
#include <string.h>

#include "util/map.h"

u64 sum_key(const struct record_type *type, const struct record *record)
{
	u64 key = 0;

	for (size_t i = 0; i < type->field_count; i++) {
		const struct value *value;
		char number[24] = "";

		if (type->fields[i].role != ROLE_KEY)
			continue;
		value = record_get(record, type->fields[i].name);
		if (value->state == VALUE_SET)
			snprintf(number, sizeof(number), "%llu", value->number);
		key = map_key_of(key, value->text ? value->text : number);
	}
	return key;
}

struct sum *sum_new(const struct record_type *type, u64 key)
{
	struct sum *sum = calloc(1, sizeof(*sum) + type->field_count * sizeof(*sum->cells));

	if (!sum)
		return NULL;
	sum->type = type;
	sum->key = key;
	return sum;
}

static bool is_number(enum field_kind kind)
{
	return kind == FIELD_NUMBER || kind == FIELD_FLAG;
}

void sum_free(void *item)
{
	struct sum *sum = item;

	for (size_t i = 0; i < sum->type->field_count; i++) {
		enum field_kind kind = sum->type->fields[i].kind;

		if (kind == FIELD_TEXT)
			free(sum->cells[i].text);
		else if (!is_number(kind))
			json_decref(sum->cells[i].json);
	}
	free(sum);
}

u64 sum_number(const struct sum *sum, const char *name)
{
	int at = field_index(sum->type, name);

	return at < 0 ? 0 : sum->cells[at].number;
}

void sum_set(struct sum *sum, const char *name, u64 number)
{
	int at = field_index(sum->type, name);

	if (at >= 0)
		sum->cells[at] = (struct sum_cell){ .state = VALUE_SET, .number = number };
}

/* JSON's integers are signed. */
static u64 saturate(u64 number)
{
	return min_u64(number, INT64_MAX);
}

static json_t *new_number(u64 number)
{
	return json_integer((json_int_t)saturate(number));
}

static u64 item_at(const json_t *array, size_t index)
{
	return (u64)json_integer_value(json_array_get(array, index));
}

/* Both are in order. A linear histogram ends at the longest call, wherever that is. */
static int add_buckets(json_t *sum, const struct value *more)
{
	int failed = 0;

	for (size_t i = 0, at = 0; i < more->number && !failed; i++) {
		struct bucket bucket = more->buckets[i];
		json_t *old;

		while ((old = json_array_get(sum, at)) && item_at(old, 0) < bucket.low_ns)
			at++;
		if (old && item_at(old, 0) == bucket.low_ns) {
			bucket.high_ns = max_u64(bucket.high_ns, item_at(old, 1));
			bucket.count += item_at(old, 2);
			json_array_remove(sum, at);
		}
		failed = json_array_insert_new(sum, at,
					       json_pack("[ooo]", new_number(bucket.low_ns),
							 new_number(bucket.high_ns),
							 new_number(bucket.count)));
	}
	return failed;
}

static int add_counts(json_t *sum, const struct value *more)
{
	for (size_t i = 0; i < more->number; i++) {
		u64 old = (u64)json_integer_value(json_object_get(sum, more->texts[i]));

		if (json_object_set_new(sum, more->texts[i], new_number(old + more->counts[i])))
			return -ENOMEM;
	}
	return 0;
}

static int add_numbers(json_t *sum, const struct value *more)
{
	for (size_t i = 0; i < more->number; i++) {
		json_t *number = new_number(item_at(sum, i) + more->counts[i]);

		if (i < json_array_size(sum) ? json_array_set_new(sum, i, number) :
					       json_array_append_new(sum, number))
			return -ENOMEM;
	}
	return 0;
}

static int add_to_cell(struct sum_cell *cell, enum field_kind kind, const struct value *value)
{
	if (is_number(kind)) {
		cell->number = saturate(cell->number + value->number);
		return 0;
	}
	if (!cell->json)
		cell->json = kind == FIELD_COUNTS ? json_object() : json_array();
	if (!cell->json)
		return -ENOMEM;
	if (kind == FIELD_BUCKETS)
		return add_buckets(cell->json, value);
	return kind == FIELD_COUNTS ? add_counts(cell->json, value) :
				      add_numbers(cell->json, value);
}

static int replace_cell(struct sum_cell *cell, const struct field *field, const struct value *value,
			json_t *object)
{
	if (is_number(field->kind)) {
		cell->number = value->number;
	} else if (field->kind == FIELD_TEXT) {
		free(cell->text);
		cell->text = strdup(value->text);
		if (!cell->text)
			return -ENOMEM;
	} else if (object) {
		json_decref(cell->json);
		cell->json = json_incref(json_object_get(object, field->name));
	}
	return 0;
}

/* The extremes, and what the deviation is worked out from. */
static void add_spread(struct sum *sum, const struct record *record, u64 least, u64 most)
{
	long double count = record_number(record, "count"),
		    total = record_number(record, "total_ns"),
		    stdev = record_number(record, "stdev_ns");

	if (count) {
		sum->squares += count * stdev * stdev + total * total / count;
		least = min_u64(least, record_number(record, "min_ns"));
		most = max_u64(most, record_number(record, "max_ns"));
	}
	sum_set(sum, "min_ns", saturate(least));
	sum_set(sum, "max_ns", most);
}

int sum_add(struct sum *sum, const struct record *record, json_t *object)
{
	u64 least = sum_number(sum, "count") ? sum_number(sum, "min_ns") : ~0ULL;
	u64 most = sum_number(sum, "max_ns");

	for (size_t i = 0; i < sum->type->field_count; i++) {
		const struct field *field = &sum->type->fields[i];
		const struct value *value = record->type == sum->type ?
						    &record->values[i] :
						    record_get(record, field->name);
		struct sum_cell *cell = &sum->cells[i];

		if (cell->state == VALUE_ABSENT)
			cell->state = value->state;
		if (value->state != VALUE_SET)
			continue;
		cell->state = VALUE_SET;
		if (field->role == ROLE_SUM ? add_to_cell(cell, field->kind, value) :
					      replace_cell(cell, field, value, object))
			return -ENOMEM;
	}
	if (record_has(record, "buckets"))
		add_spread(sum, record, least, most);
	return 0;
}

/* A distribution's figures are null if it is empty. */
static void set(struct record *record, const char *name, u64 number)
{
	field_set(record, name, value_if(record_number(record, "count"), number));
}

static u64 quantile(const struct record *record, unsigned int per_mille)
{
	const struct value *buckets = record_get(record, "buckets");
	u64 count = record_number(record, "count"), most = record_number(record, "max_ns");
	u64 rank = quantile_rank(count, per_mille);

	for (size_t i = 0; rank < count && i < buckets->number; i++) {
		if (rank <= buckets->buckets[i].count)
			return bucket_middle(buckets->buckets[i], record_number(record, "min_ns"),
					     most);
		rank -= buckets->buckets[i].count;
	}
	return most;
}

static void finish_distribution(struct record *record, long double squares)
{
	u64 count = max_u64(record_number(record, "count"), 1),
	    total = record_number(record, "total_ns");
	long double mean = (long double)total / count;

	set(record, "min_ns", record_number(record, "min_ns"));
	set(record, "max_ns", record_number(record, "max_ns"));
	set(record, "mean_ns", (total + count / 2) / count);
	set(record, "stdev_ns",
	    (u64)fminl(roundl(sqrtl(fmaxl(squares / count - mean * mean, 0))), INT64_MAX));
	set(record, "p50_ns", quantile(record, 500));
	set(record, "p90_ns", quantile(record, 900));
	set(record, "p99_ns", quantile(record, 990));
	set(record, "p999_ns", quantile(record, 999));
}

int sum_read(const struct sum *sum, struct decoded *out)
{
	decoded_clear(out);
	out->record = (struct record){ .type = sum->type };
	for (size_t i = 0; i < sum->type->field_count; i++) {
		enum field_kind kind = sum->type->fields[i].kind;
		const struct sum_cell *cell = &sum->cells[i];
		struct value *value = &out->record.values[i];

		if (cell->state != VALUE_SET)
			value->state = cell->state;
		else if (is_number(kind))
			*value = value_number(cell->number);
		else if (kind == FIELD_TEXT)
			*value = value_text(cell->text);
		else if (decode_value(out, kind, cell->json, value))
			return -ENOMEM;
	}
	if (record_has(&out->record, "buckets"))
		finish_distribution(&out->record, sum->squares);
	return 0;
}
