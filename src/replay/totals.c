// SPDX-License-Identifier: MIT
#include "replay/totals.h"

#include <math.h>
#include <string.h>

#include "model/framing.h"

struct sum {
	const struct record_type *type;
	json_t *object;
	long double squares; /* of a distribution's lengths */
};

static u64 number_at(const json_t *object, const char *name)
{
	const json_t *json = json_object_get(object, name);

	return json_is_integer(json) ? (u64)json_integer_value(json) : (u64)json_number_value(json);
}

static json_t *new_number(u64 number)
{
	return json_integer((json_int_t)min_u64(number, INT64_MAX));
}

static int add_at(json_t *object, const char *name, u64 more)
{
	return json_object_set_new(object, name, new_number(number_at(object, name) + more));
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

static int add_value(json_t *object, const struct field *field, const struct value *value)
{
	json_t *sum = json_object_get(object, field->name);
	int failed = 0;

	if (field->kind == FIELD_NUMBER)
		return add_at(object, field->name, value->number);
	if (!json_is_array(sum) && !json_is_object(sum)) {
		sum = field->kind == FIELD_COUNTS ? json_object() : json_array();
		failed = json_object_set_new(object, field->name, sum);
	}
	if (field->kind == FIELD_BUCKETS)
		return failed || add_buckets(sum, value);
	for (size_t i = 0; i < value->number && !failed; i++) {
		if (field->kind == FIELD_COUNTS)
			failed = add_at(sum, value->texts[i], value->counts[i]);
		else if (i < json_array_size(sum))
			failed = json_array_set_new(sum, i,
						    new_number(item_at(sum, i) + value->counts[i]));
		else
			failed = json_array_append_new(sum, new_number(value->counts[i]));
	}
	return failed;
}

/* Its keys are the fields of that name in @record, which need not be of @type. */
static struct sum *find_sum(struct totals *totals, const struct record_type *type,
			    const struct record *record)
{
	char number[24];
	struct sum *sum;
	u64 key = 0;

	for (size_t i = 0; i < type->field_count; i++) {
		const struct value *value = record_get(record, type->fields[i].name);

		snprintf(number, sizeof(number), "%llu", value->number);
		if (type->fields[i].role == ROLE_KEY)
			key = map_key_of(key, value->text		? value->text :
					      value->state == VALUE_SET ? number :
									  "");
	}
	sum = map_need(&totals->sums_by_key, (uintptr_t)type, key, &totals->sums, sizeof(*sum));
	if (sum && !sum->object)
		*sum = (struct sum){ type, json_object() };
	return sum && sum->object ? sum : NULL;
}

/* The extremes, and what the deviation is worked out from. */
static int add_spread(struct sum *sum, const struct record *record, u64 least, u64 most)
{
	long double count = record_number(record, "count"),
		    total = record_number(record, "total_ns"),
		    stdev = record_number(record, "stdev_ns");

	if (count) {
		sum->squares += count * stdev * stdev + total * total / count;
		least = min_u64(least, record_number(record, "min_ns"));
		most = max_u64(most, record_number(record, "max_ns"));
	}
	return json_object_set_new(sum->object, "min_ns", new_number(least)) ||
	       json_object_set_new(sum->object, "max_ns", new_number(most));
}

/* Adds the fields that @record shares with the type called @name. */
static struct sum *add_as(struct totals *totals, const char *name, const struct record *record,
			  json_t *object)
{
	const struct record_type *type = record_type_named(totals->views, name);
	struct sum *sum = find_sum(totals, type, record);
	u64 least, most;
	int failed = 0;

	if (!sum)
		return NULL;
	least = number_at(sum->object, "count") ? number_at(sum->object, "min_ns") : ~0ULL;
	most = number_at(sum->object, "max_ns");
	for (size_t i = 0; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];
		const struct value *value = record_get(record, field->name);

		if (value->state == VALUE_SET && field->role == ROLE_SUM)
			failed |= add_value(sum->object, field, value);
		else if (value->state == VALUE_SET ||
			 (value->state == VALUE_NULL && !json_object_get(sum->object, field->name)))
			failed |= json_object_set(sum->object, field->name,
						  json_object_get(object, field->name));
	}
	if (record_has(record, "buckets"))
		failed |= add_spread(sum, record, least, most);
	return failed ? NULL : sum;
}

/* Whether failed calls were logged is not saved, so their count is null until there is one. */
static int count_spawn(struct totals *totals, const struct record *record, json_t *object)
{
	const struct sum *sum = add_as(totals, "spawn_count", record, object);
	bool failed = record_has(record, "errno");

	return !sum || add_at(sum->object, "calls", 1) ||
	       add_at(sum->object, "threads", !failed && record_number(record, "thread")) ||
	       (failed && add_at(sum->object, "errors", 1));
}

int totals_add(struct totals *totals, const struct record *record, json_t *object)
{
	bool failed = false;

	if (record->span.scope == SCOPE_INTERVAL)
		failed = !add_as(totals, record->type->name, record, object);
	if (record_is(record, "cpu") && record_has(record, "proc_id") &&
	    !record_has(record, "folded"))
		failed |= !add_as(totals, "process", record, object);
	if (record_is(record, "interval") || record_is(record, "start"))
		failed = !add_as(totals, "end", record, object);
	if (record_is(record, "process"))
		failed = map_put(&totals->ended, record_number(record, "proc_id"), 0, totals);
	if (record_is(record, "spawn") ||
	    (record_is(record, "exec") && !record_number(record, "mention")))
		failed = count_spawn(totals, record, object);
	return failed ? -ENOMEM : 0;
}

static void set(struct record *record, const char *name, u64 number)
{
	for (size_t i = 0; i < record->type->field_count; i++)
		if (!strcmp(record->type->fields[i].name, name))
			record->values[i] = value_if(record_number(record, "count"), number);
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

static int put_sum(const struct sum *sum, u64 span_ns, struct sink *sink)
{
	struct decoded decoded = { 0 };
	/* The sink dates it. */
	int failed = json_object_update_new(sum->object,
					    json_pack("{sssssosb}", "time", "1970-01-01T00:00:00Z",
						      "scope", "total", "span_ns",
						      new_number(span_ns), "cut_off", true)) ||
		     decode_record(&decoded, sum->type, sum->object);

	if (!failed && record_has(&decoded.record, "buckets"))
		finish_distribution(&decoded.record, sum->squares);
	if (!failed)
		sink->put(sink, &decoded.record);
	decoded_clear(&decoded);
	return failed ? -ENOMEM : 0;
}

static int put_all(struct totals *totals, const struct record_type *type, u64 span_ns,
		   struct sink *sink)
{
	const struct sum *sum;

	vec_for_each(sum, &totals->sums) {
		if (sum->type != type ||
		    (!type->scoped &&
		     map_get(&totals->ended, number_at(sum->object, "proc_id"), 0)))
			continue;
		if (put_sum(sum, span_ns, sink))
			return -ENOMEM;
	}
	return 0;
}

int totals_put(struct totals *totals, struct sink *sink)
{
	const struct sum *end = totals->sums.items[0]; /* which the `start` record began */
	u64 span_ns = number_at(end->object, "span_ns");
	int result = 0;

	for (const struct view *const *view = totals->views; *view; view++)
		for (const struct record_type *const *type = (*view)->types; *type; type++)
			result |= put_all(totals, *type, span_ns, sink);
	return result ? result : put_sum(end, span_ns, sink);
}

static void sum_free(void *item)
{
	json_decref(((struct sum *)item)->object);
	free(item);
}

void totals_clear(struct totals *totals)
{
	vec_clear(&totals->sums, sum_free);
	map_clear(&totals->sums_by_key, NULL);
	map_clear(&totals->ended, NULL);
}
