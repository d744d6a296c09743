// SPDX-License-Identifier: MIT
#include "reports/text_table.h"

#include <string.h>

#include "util/duration.h"
#include "util/text.h"

#define PAGE_WIDTH 80
#define CELL_SIZE ESCAPED_SIZE(64)
#define NARROWEST_NAME 8

struct grid {
	const struct table *table;
	const struct column *columns;
	size_t count;
	int widths[TABLE_MAX_COLUMNS];
};

const char *text_bold(const struct report *report)
{
	return report->colour ? "\033[1m" : "";
}

const char *text_plain(const struct report *report)
{
	return report->colour ? "\033[0m" : "";
}

static void format_count(char out[CELL_SIZE], u64 count)
{
	const char *unit = "MGTPE";
	double value = (double)count / 1e6;

	for (; value >= 999.5; unit++)
		value /= 1000;
	if (count < 1000000)
		snprintf(out, CELL_SIZE, "%llu", count);
	else
		snprintf(out, CELL_SIZE, "%.3g%c", value, *unit);
}

static void format_percent(char out[CELL_SIZE], u64 ns, u64 span_ns)
{
	double percent = 100.0 * (double)ns / (double)max_u64(span_ns, 1);

	if (ns && percent < 0.05)
		snprintf(out, CELL_SIZE, "<0.1");
	else
		snprintf(out, CELL_SIZE, "%.*f", ns && percent < 999.95, percent);
}

/* A row of sums has a label in place of its leading keys. */
static const char *label_of(const struct grid *grid, const struct table_row *row)
{
	return row == &grid->table->all ? "all" : row == &grid->table->other ? "other" : NULL;
}

static const char *format_cell(char out[CELL_SIZE], const struct grid *grid,
			       const struct table_row *row, size_t at)
{
	const struct table_cell *cell = &row->cells[at];
	enum column_style style = grid->columns[at].style;

	if (style < COLUMN_TIME && label_of(grid, row))
		return "";
	if (!cell->known)
		return "-";
	if (cell->text)
		return text_escape(out, CELL_SIZE, cell->text);
	if (style == COLUMN_ID)
		snprintf(out, CELL_SIZE, "%llu", cell->number);
	else if (style == COLUMN_COUNT)
		format_count(out, cell->number);
	else if (style == COLUMN_PERCENT)
		format_percent(out, cell->number, grid->table->span_ns);
	else
		duration_format(out, cell->number);
	return out;
}

static void widen(int *width, int needed)
{
	if (*width < needed)
		*width = needed;
}

static void fit_row(struct grid *grid, const struct table_row *row)
{
	char cell[CELL_SIZE];

	for (size_t at = 0; at < grid->count; at++)
		widen(&grid->widths[at], text_width(format_cell(cell, grid, row, at)));
}

/* The width that a column usually needs. Keeping to it lines one table up with the next. */
static int usual_width(const struct grid *grid, size_t at)
{
	switch (grid->columns[at].style) {
	case COLUMN_ID:
		return strcmp(grid->columns[at].field, "cpu") ? 7 : 0;
	case COLUMN_NAME:
		return COMM_SIZE - 1;
	case COLUMN_NOTE:
		return 0;
	case COLUMN_PERCENT:
		return 5;
	default:
		return 6;
	}
}

static void fit_columns(struct grid *grid)
{
	const struct table *table = grid->table;
	const struct table_row *row;
	int spare = PAGE_WIDTH + 1;

	vec_for_each(row, &table->rows)
		fit_row(grid, row);
	fit_row(grid, &table->all);
	if (table->other_count)
		fit_row(grid, &table->other);
	if (table->other_count && grid->columns[1].style >= COLUMN_TIME)
		widen(&grid->widths[0], (int)strlen(label_of(grid, &table->other)));
	for (size_t at = 0; at < grid->count; at++) {
		widen(&grid->widths[at], (int)strlen(grid->columns[at].heading));
		spare -= grid->widths[at] + 1;
	}
	/* From the right, so that figures get their room before a name gets its padding. */
	for (size_t at = grid->count; at--;) {
		int *width = &grid->widths[at], change = usual_width(grid, at) - *width;

		if (change < 0)
			change = 0;
		if (change > spare)
			change = spare > 0 || grid->columns[at].style == COLUMN_NAME ? spare : 0;
		if (change < 0 && *width + change < NARROWEST_NAME)
			change = *width > NARROWEST_NAME ? NARROWEST_NAME - *width : 0;
		*width += change;
		spare -= change;
	}
}

/* Spaces are only written once something follows them, so no line ends in one. */
static void draw_cell(FILE *file, const char *text, int width, bool left, int *pending)
{
	bool cut = text_width(text) > width;
	int length = (int)text_fit(text, width - cut);
	char shown[CELL_SIZE + 1];
	int padding;

	snprintf(shown, sizeof(shown), "%.*s%s", length, text, cut ? "+" : "");
	padding = width - text_width(shown);
	*pending += left ? 0 : padding;
	if (*shown) {
		fprintf(file, "%*s%s", *pending, "", shown);
		*pending = 0;
	}
	*pending += (left ? padding : 0) + 1;
}

/* Draws the headings if @row is NULL. */
static void draw_row(const struct report *report, const struct grid *grid,
		     const struct table_row *row)
{
	const char *label = label_of(grid, row);
	int pending = label ? -(int)strlen(label) : 0;
	char cell[CELL_SIZE];

	fputs(label ? label : row ? "" : text_bold(report), report->file);
	for (size_t at = 0; at < grid->count; at++) {
		enum column_style style = grid->columns[at].style;

		draw_cell(report->file,
			  row ? format_cell(cell, grid, row, at) : grid->columns[at].heading,
			  grid->widths[at], style == COLUMN_NAME || style == COLUMN_NOTE, &pending);
	}
	fprintf(report->file, "%s\n", row ? "" : text_plain(report));
}

void text_table_draw(const struct report *report, const struct table *table)
{
	struct grid grid = { table, table->layout->columns, layout_width(table->layout) };
	const struct table_row *row;

	fit_columns(&grid);
	draw_row(report, &grid, NULL);
	vec_for_each(row, &table->rows)
		draw_row(report, &grid, row);
	if (table->other_count)
		draw_row(report, &grid, &table->other);
	if (table->rows.count + table->other_count > 1)
		draw_row(report, &grid, &table->all);
}
