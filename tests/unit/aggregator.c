// SPDX-License-Identifier: MIT
/* Seeded properties of the record aggregator, against totals that are worked out without it. */
#include "records/aggregator.h"

#include <string.h>

#include "unit.h"
#include "views/fields.h"

#define KEYS 5
#define ROWS 60

enum {
	KEY,
	NAME,
	CALLS,
	ERRNOS,
	STEPS,
	DISTRIBUTION
};

static const struct field fields[] = {
	[KEY] = KEY_FIELD(F_index),
	[NAME] = { F_name, FIELD_TEXT },
	[CALLS] = SUM_FIELD(F_calls),
	[ERRNOS] = { F_errnos, FIELD_COUNTS, ROLE_SUM },
	[STEPS] = { F_steps, FIELD_NUMBERS, ROLE_SUM },
	[DISTRIBUTION] = DISTRIBUTION_FIELDS,
};

static const struct record_type type = RECORD_TYPE(T_row, fields);
static const struct linear_scale scale = { .min_ns = 1000, .max_ns = 50000, .step_ns = 1000 };
static const char *const names[] = { "a", "b", "c", "d" };

/* What one key did in one interval, or in all of them. */
struct activity {
	u64 key;
	struct distribution distribution;
	size_t first_name; /* its errnos are those from here on */
	u64 errnos[ARRAY_SIZE(names)];
	size_t step_count;
	u64 steps[ARRAY_SIZE(names)];
};

static struct record record_of(const struct activity *row)
{
	static struct bucket_room room;
	struct record record = { .type = &type };
	size_t first = row->first_name;

	record.values[KEY] = value_number(row->key);
	record.values[CALLS] = value_number(distribution_calls(&row->distribution));
	record.values[ERRNOS] =
		value_counts(names + first, row->errnos + first, ARRAY_SIZE(names) - first);
	record.values[STEPS] = value_counts(NULL, row->steps, row->step_count);
	fill_distribution(&record, &row->distribution, scale, &room);
	return record;
}

static void draw_row(struct activity *row, struct activity *total)
{
	u64 longest = 2ULL << random_below(30);

	row->first_name = random_below(ARRAY_SIZE(names) + 1);
	for (size_t i = row->first_name; i < ARRAY_SIZE(names); i++)
		total->errnos[i] += row->errnos[i] = random_below(100);
	row->step_count = random_below(ARRAY_SIZE(names) + 1);
	for (size_t i = 0; i < row->step_count; i++)
		total->steps[i] += row->steps[i] = random_below(100);
	total->step_count = max_u64(total->step_count, row->step_count);
	for (u64 calls = random_below(3) * random_below(50); calls; calls--) {
		struct sample sample = { .ns = 100 + random_below(longest) };

		assert_int_equal(distribution_add(&row->distribution, sample, scale), 0);
		assert_int_equal(distribution_add(&total->distribution, sample, scale), 0);
	}
}

static void assert_is_total(const struct record *sum, const struct activity *total)
{
	struct record wanted = record_of(total);
	const struct value *errnos = &sum->values[ERRNOS];
	u64 counts[ARRAY_SIZE(names)] = { 0 };

	for (size_t i = 0; i < errnos->number; i++)
		counts[errnos->texts[i][0] - 'a'] = errnos->counts[i];
	assert_memory_equal(counts, total->errnos, sizeof(counts));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const struct value *got = &sum->values[i], *value = &wanted.values[i];
		/* Records round the deviation, and lack the extremes of each octave. */
		u64 slack = i == DISTRIBUTION + LATENCY_STDEV ? 1 :
			    i >= DISTRIBUTION + LATENCY_P50 && fields[i].role == ROLE_DERIVED ?
								value->number / 32 :
								0;

		assert_int_equal(got->state, value->state);
		if (i == ERRNOS || value->state != VALUE_SET)
			continue;
		assert_in_range(got->number, sat_sub(value->number, slack), value->number + slack);
		if (value->buckets)
			assert_memory_equal(got->buckets, value->buckets,
					    value->number * sizeof(struct bucket));
		if (value->counts)
			assert_memory_equal(got->counts, value->counts,
					    value->number * sizeof(u64));
	}
}

static void intervals_add_up_to_the_total_in_any_order(void **state)
{
	for (int round = 0; round < 20; round++) {
		struct activity rows[ROWS] = { 0 }, totals[KEYS] = { 0 };
		struct aggregator aggregator = { 0 };
		struct record record;
		size_t cursor = 0;

		for (size_t i = 0; i < ROWS; i++) {
			rows[i].key = totals[i % KEYS].key = i % KEYS;
			draw_row(&rows[i], &totals[i % KEYS]);
		}
		for (size_t left = ROWS; left; left--) {
			struct activity *row = &rows[random_below(left)];

			record = record_of(row);
			assert_int_equal(aggregator_add(&aggregator, &record), 0);
			distribution_clear(&row->distribution);
			*row = rows[left - 1];
		}
		for (size_t i = 0; i < KEYS; i++) {
			assert_true(aggregator_next(&aggregator, &type, &cursor, &record));
			assert_is_total(&record, &totals[record.values[KEY].number]);
			distribution_clear(&totals[record.values[KEY].number].distribution);
		}
		assert_false(aggregator_next(&aggregator, &type, &cursor, &record));
		aggregator_clear(&aggregator);
	}
}

static void add(struct aggregator *aggregator, struct value key, const char *name,
		struct value calls)
{
	struct record record = {
		.type = &type,
		.values = { [KEY] = key, [NAME] = value_text(name), [CALLS] = calls },
	};

	assert_int_equal(aggregator_add(aggregator, &record), 0);
}

static struct record find(const struct aggregator *aggregator, struct value key)
{
	struct record record = { .type = &type, .values = { [KEY] = key } };

	assert_true(aggregator_find(aggregator, &record));
	return record;
}

static void null_is_not_zero_and_sums_fit_json(void **state)
{
	struct aggregator aggregator = { 0 };
	struct record sum;

	add(&aggregator, value_null(), "unknown", value_null());
	add(&aggregator, value_number(0), "old", value_number(INT64_MAX));
	add(&aggregator, value_number(0), "new", value_number(INT64_MAX));
	add(&aggregator, value_number(0), NULL, value_null());
	sum = find(&aggregator, value_null());
	assert_int_equal(sum.values[CALLS].state, VALUE_NULL);
	assert_int_equal(sum.values[ERRNOS].state, VALUE_ABSENT);
	sum = find(&aggregator, value_number(0));
	assert_string_equal(sum.values[NAME].text, "new");
	assert_int_equal(sum.values[CALLS].number, INT64_MAX);
	aggregator_clear(&aggregator);
}

/* Keeps key 0, drops key 1, and moves the other even keys to 0 and the odd ones to 1001. */
static int decide(void *context, struct record *sum)
{
	u64 *key = &sum->values[KEY].number;

	if (*key < 2)
		return *key ? REVISION_DROP : REVISION_KEEP;
	*key = *key % 2 * 1001;
	return REVISION_MOVE;
}

static void a_sweep_loses_only_what_it_drops(void **state)
{
	struct aggregator aggregator = { 0 };

	for (u64 key = 0; key < 1000; key++)
		add(&aggregator, value_number(key), "name", value_number(1));
	assert_int_equal(aggregator_revise(&aggregator, decide, NULL), 0);
	assert_int_equal(aggregator.sums.count, 2);
	assert_int_equal(aggregator.by_key.count, 2);
	assert_int_equal(find(&aggregator, value_number(0)).values[CALLS].number, 500);
	assert_int_equal(find(&aggregator, value_number(1001)).values[CALLS].number, 499);
	aggregator_clear(&aggregator);
}

UNIT_MAIN(cmocka_unit_test(intervals_add_up_to_the_total_in_any_order),
	  cmocka_unit_test(null_is_not_zero_and_sums_fit_json),
	  cmocka_unit_test(a_sweep_loses_only_what_it_drops))
