// SPDX-License-Identifier: MIT
#include "records/table.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Rows past --top are truncated in batches as they arrive, so a long run takes no more memory. */
#define TRUNCATE_BATCH 1024
#define ALSO_KEPT 3
#define SLIGHT_PERCENT 0.05

size_t layout_width(const struct layout *layout)
{
	size_t width = 0;

	while (width < TABLE_MAX_COLUMNS && layout->columns[width].heading)
		width++;
	return width;
}

bool layout_has_sums(const struct layout *layout)
{
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
		if (layout->columns[i].style >= COLUMN_TIME)
			return true;
	return false;
}

static bool takes(const struct table *table, const struct record *record)
{
	const struct layout *layout = &table->layout;

	return record_is(record, layout->type) && !table->setup.omitted &&
	       (record->timeframe.scope == SCOPE_INTERVAL) == table->setup.of_interval &&
	       (!layout->with || record_get(record, layout->with)->state != VALUE_ABSENT) &&
	       (!layout->nonzero || record_number(record, layout->nonzero)) &&
	       (!layout->without || record_get(record, layout->without)->state == VALUE_ABSENT);
}

static void row_free(void *item)
{
	struct table_row *row = item;

	for (size_t i = 0; i < row->width; i++)
		free(row->cells[i].text);
	free(row->powers.buckets);
	free(row->caption);
	free(row->linear.buckets);
	free(row);
}

static void row_add(const struct layout *layout, struct table_row *sum, const struct table_row *row)
{
	sum->rank += row->rank;
	sum->whole_ns += row->whole_ns;
	for (size_t i = 0, width = layout_width(layout); i < width; i++) {
		if (layout->columns[i].style < COLUMN_TIME)
			continue;
		sum->cells[i].known |= row->cells[i].known;
		sum->cells[i].number += row->cells[i].number;
	}
}

static int row_fill(const struct table *table, struct table_row *row, const struct record *record)
{
	const struct layout *layout = &table->layout;

	for (size_t i = 0; i < ARRAY_SIZE(layout->rank_by) && layout->rank_by[i]; i++)
		row->rank += record_number(record, layout->rank_by[i]);
	if (layout->also_keep)
		row->second_rank = record_number(record, layout->also_keep);
	if (layout->percent_of)
		row->whole_ns = record_number(record, layout->percent_of);
	for (size_t i = 0, width = layout_width(layout); i < width; i++) {
		const struct column *column = &layout->columns[i];
		bool noted = column->note && !(table->setup.wide && column->field);
		char note[NOTE_SIZE] = "", *text = NULL;
		struct value value = noted ? value_text(note) : *record_get(record, column->field);

		if (noted)
			column->note(record, note);
		if (value.text &&
		    asprintf(&text, "%s%s", value.text,
			     column->suffix && !noted ? column->suffix(record) : "") < 0)
			return -ENOMEM;
		row->cells[i] = (struct table_cell){ .known = value.state == VALUE_SET,
						     .number = value.number,
						     .text = text };
	}
	return 0;
}

/* Copies the buckets of @value. With @powers, those between the same powers of two are merged. */
static int keep_histogram(struct histogram *histogram, const struct value *value, bool powers)
{
	struct bucket *last;

	if (!value->number)
		return 0;
	last = histogram->buckets = calloc(2 * value->number, sizeof(struct bucket));
	if (!histogram->buckets)
		return -ENOMEM;
	for (size_t i = 0; i < value->number; i++) {
		struct bucket bucket = value->buckets[i];

		if (powers && bucket.low_ns) {
			bucket.low_ns = 1ULL << (63 - __builtin_clzll(bucket.low_ns));
			bucket.high_ns = 2 * bucket.low_ns;
		}
		if (i && last->high_ns < bucket.low_ns) {
			last[1] = (struct bucket){ .low_ns = last->high_ns,
						   .high_ns = bucket.low_ns };
			last++;
		}
		last += i && last->low_ns != bucket.low_ns;
		bucket.count += last->count;
		*last = bucket;
		histogram->most = max_u64(histogram->most, bucket.count);
	}
	histogram->count = (size_t)(last + 1 - histogram->buckets);
	return 0;
}

static int keep_histograms(const struct table *table, struct table_row *row,
			   const struct record *record)
{
	const struct layout *layout = &table->layout;
	const char *caption = layout->caption ? record_get(record, layout->caption)->text : NULL;

	row->caption = strdup(caption ? caption : layout->title);
	if (!row->caption || (table->setup.powers &&
			      keep_histogram(&row->powers, record_get(record, F_buckets), true)))
		return -ENOMEM;
	return keep_histogram(&row->linear, record_get(record, F_linear_buckets), false);
}

static int compare_rows(const void *first, const void *second, void *grouped)
{
	const struct table_row *a = *(void *const *)first, *b = *(void *const *)second;

	if (*(bool *)grouped && a->cells[0].number != b->cells[0].number)
		return a->cells[0].number < b->cells[0].number ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

/* The rows that lead by the layout's `also_keep`. The unused places are NULL. */
static void find_also_kept(const struct vec *rows, const struct table_row *kept[ALSO_KEPT])
{
	const struct table_row *row;

	vec_for_each(row, rows) {
		for (size_t at = 0; row && row->second_rank && at < ALSO_KEPT; at++) {
			const struct table_row *displaced = kept[at];

			if (displaced && displaced->second_rank >= row->second_rank)
				continue;
			kept[at] = row;
			row = displaced;
		}
	}
}

static void truncate_rows(struct table *table)
{
	const struct table_row *also[ALSO_KEPT] = { 0 };
	struct table_row *row;
	bool grouped = false;
	size_t count = 0;

	vec_sort(&table->rows, compare_rows, &grouped);
	find_also_kept(&table->rows, also);
	vec_for_each(row, &table->rows) {
		bool keep = !table->setup.top || count < table->setup.top;

		for (size_t at = 0; at < ALSO_KEPT; at++)
			keep |= row == also[at];
		if (keep) {
			table->rows.items[count++] = row;
			continue;
		}
		row_add(&table->layout, &table->other, row);
		table->other_count++;
		row_free(row);
	}
	table->rows.count = count;
}

/* Merges the newest row into an older one with the same keys, if there is one. */
static int merge(struct table *table, struct table_row *row, const struct record *record)
{
	const enum field_id *by = table->layout.merge_by;
	u64 first = record_number(record, by[0]);
	u64 second = by[1] ? record_number(record, by[1]) : 0;
	struct table_row *older = map_get(&table->merged, first, second);

	if (!older)
		return map_put(&table->merged, first, second, row);
	row_add(&table->layout, older, row);
	row_free(table->rows.items[--table->rows.count]);
	return 0;
}

int table_add(struct table *table, const struct record *record)
{
	struct table_row *row;
	size_t width;

	if (!takes(table, record))
		return 0;
	width = layout_width(&table->layout);
	row = vec_push_new(&table->rows, sizeof(*row) + width * sizeof(*row->cells));
	if (!row)
		return -ENOMEM;
	row->width = width;
	row->cells = (struct table_cell *)(row + 1);
	table->other.cells = table->sum_cells[0];
	table->all.cells = table->sum_cells[1];
	if (row_fill(table, row, record) ||
	    (table->layout.histograms && keep_histograms(table, row, record)))
		return -ENOMEM;
	row->depth = record_find(record, F_depth)->number;
	row->serial = table->all.serial++;
	table->matters |= !table->layout.matters || table->layout.matters(record);
	table->timeframe_ns = record->timeframe.ns;
	row_add(&table->layout, &table->all, row);
	if (table->layout.merge_by[0])
		return merge(table, row, record);
	if (table->setup.top && table->rows.count >= 2 * table->setup.top + TRUNCATE_BATCH)
		truncate_rows(table);
	return 0;
}

/* The greatest share that column @at has of any row. */
static double greatest_share(const struct table *table, size_t at)
{
	double most = percent_of(table->all.cells[at].number, table_whole_ns(table, &table->all));
	const struct table_row *row;

	vec_for_each(row, &table->rows)
		most = fmax(most, percent_of(row->cells[at].number, table_whole_ns(table, row)));
	return most;
}

/* Removes item @at from an @array of @count, and leaves zeros at its end. */
static void remove_item(void *array, size_t count, size_t size, size_t at)
{
	char *item = (char *)array + at * size;

	memmove(item, item + size, (count - at - 1) * size);
	memset((char *)array + (count - 1) * size, 0, size);
}

/* Drops the least optional column, if its share is below @percent in every row. */
static bool drop_column_below(struct table *table, double percent)
{
	size_t width = layout_width(&table->layout), least = width;
	struct table_row *row;

	for (size_t at = 0; table->rows.count && at < width; at++) {
		double share =
			table->layout.columns[at].optional ? greatest_share(table, at) : INFINITY;

		if (share < percent) {
			percent = share;
			least = at;
		}
	}
	if (least == width)
		return false;
	remove_item(table->layout.columns, width, sizeof(struct column), least);
	remove_item(table->other.cells, width, sizeof(struct table_cell), least);
	remove_item(table->all.cells, width, sizeof(struct table_cell), least);
	vec_for_each(row, &table->rows)
		remove_item(row->cells, width, sizeof(struct table_cell), least);
	return true;
}

bool table_drop_column(struct table *table)
{
	return drop_column_below(table, INFINITY);
}

void table_finish(struct table *table)
{
	bool grouped = table->layout.grouped;

	map_clear(&table->merged, NULL);
	truncate_rows(table);
	vec_sort(&table->rows, compare_rows, &grouped);
	while (drop_column_below(table, SLIGHT_PERCENT))
		;
}

void table_clear(struct table *table)
{
	vec_clear(&table->rows, row_free);
	map_clear(&table->merged, NULL);
	*table = (struct table){ table->setup, *table->setup.layout };
	if (table->setup.of_interval) {
		table->layout.title = NULL;
		table->layout.histograms = false;
	}
}
