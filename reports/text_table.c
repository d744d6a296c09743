// SPDX-License-Identifier: MIT
#include "reports/text_table.h"

#include <string.h>

#include "reports/phrases.h"
#include "reports/text_wrap.h"
#include "util/command_line.h"
#include "util/text.h"

#define CELL_BYTES 512 /* more than a line can show */
#define CELL_SIZE ESCAPED_SIZE(CELL_BYTES)
#define NARROWEST_NAME 8
#define NARROWEST_ADDRESS 21 /* that of IPv4:port at its longest */
#define BAR_WIDTH 40
#define DEEPEST_DRAWN 24 /* levels of a tree; deeper ones are numbered */

_Static_assert(DEEPEST_DRAWN < 64, "each drawn level has a bit in a u64");

struct grid {
	const struct table *table;
	const struct column *columns;
	size_t count;
	int widths[TABLE_MAX_COLUMNS];
};

/* The label that a row of sums shows in place of its first columns. NULL for any other row. */
static const char *label_of(const struct grid *grid, const struct table_row *row)
{
	return row == &grid->table->all ? "all" : row == &grid->table->other ? "other" : NULL;
}

static const char *format_cell(char out[CELL_SIZE], const struct grid *grid,
			       const struct table_row *row, size_t at)
{
	const struct table_cell *cell = &row->cells[at];
	enum column_style style = grid->columns[at].style;

	if ((style < COLUMN_TIME && label_of(grid, row)) || style == COLUMN_TAIL ||
	    style == COLUMN_BRANCH)
		return "";
	if (!cell->known)
		return "-";
	if (cell->text && style == COLUMN_ADDRESS)
		return text_escape(out, CELL_SIZE,
				   cell->text + sat_sub(strlen(cell->text), CELL_BYTES - 1));
	if (cell->text)
		return text_escape(out, CELL_SIZE, cell->text);
	return phrase_figure(out, style, cell->number, table_whole_ns(grid->table, row));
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

/* The width that a column usually needs. Padding to it keeps successive tables aligned. */
static int usual_width(const struct grid *grid, size_t at)
{
	switch (grid->columns[at].style) {
	case COLUMN_ID:
		return grid->columns[at].field == F_cpu ? 0 : 7;
	case COLUMN_NAME:
		return COMM_SIZE - 1;
	case COLUMN_ADDRESS:
	case COLUMN_NOTE:
	case COLUMN_TAIL:
	case COLUMN_BRANCH:
		return 0;
	case COLUMN_PERCENT:
		return 5;
	default:
		return 6;
	}
}

/* Takes up to @wanted from a column of addresses, which is then at least @least wide. */
static int narrow_addresses(struct grid *grid, int wanted, int least)
{
	int *width = &grid->widths[0], taken = *width - least < wanted ? *width - least : wanted;

	if (grid->columns[0].style != COLUMN_ADDRESS || taken <= 0)
		return 0;
	*width -= taken;
	return taken;
}

/* Returns false if the columns are wider than the page. */
static bool fit_columns(struct grid *grid)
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
	spare += narrow_addresses(grid, -spare, NARROWEST_ADDRESS);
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
	return spare + narrow_addresses(grid, -spare, NARROWEST_NAME) >= 0;
}

/* @pending counts spaces that are written only when text follows, so no line ends in a space. */
static void draw_cell(FILE *file, const char *text, int width, bool left, int *pending)
{
	bool shortened = text_width(text) > width;
	/* Threads and programs of one family differ at the end of their names. */
	const char *end = shortened ? text_fit_end(text, (width - 1) / 3) : "";
	int length = (int)text_fit(text, width - shortened - text_width(end));
	char shown[CELL_SIZE + 1];
	int padding;

	snprintf(shown, sizeof(shown), "%.*s%s%s", length, text, shortened ? "+" : "", end);
	padding = width - text_width(shown);
	*pending += left ? 0 : padding;
	if (*shown) {
		fprintf(file, "%*s%s", *pending, "", shown);
		*pending = 0;
	}
	*pending += (left ? padding : 0) + 1;
}

/* Returns escaped @text, or in @out as much of its end as fits @width. */
static const char *fit_end(char out[CELL_SIZE], const char *text, int width)
{
	if (text_width(text) <= width)
		return text;
	return text_format(out, CELL_SIZE, "+%s", text_fit_end(text, width - 1));
}

/* Draws the last column, which has the rest of the line. */
static void draw_tail(FILE *file, const struct grid *grid, const char *raw)
{
	char text[CELL_SIZE];
	const char *kept = raw + sat_sub(strlen(raw), CELL_BYTES - 3);
	int room = PAGE_WIDTH;

	for (size_t at = 0; at + 1 < grid->count; at++)
		room -= grid->widths[at] + 1;
	text_escape(text, sizeof(text), text_character_start(raw, kept));
	if (kept != raw || text_width(text) > room)
		fprintf(file, "+%s", text_fit_end(text, room - 1));
	else
		fputs(text, file);
}

/* Draws a name in a tree, after the lines that lead to it. @lines is from lines_at(). */
static void draw_branch(FILE *file, const struct table_row *row, const char *raw, u64 lines)
{
	for (u64 level = 1; level <= row->depth && level <= DEEPEST_DRAWN; level++) {
		bool goes_on = lines >> level & 1;

		if (level == row->depth)
			fputs(goes_on ? "├─" : "└─", file);
		else
			fputs(goes_on ? "│ " : "  ", file);
	}
	if (row->depth > DEEPEST_DRAWN)
		fprintf(file, "%llu: ", row->depth);
	text_write(file, raw, NULL);
}

/*
 * Returns a mask with a bit for each level of the tree whose vertical line continues below row @at,
 * because another sibling follows. @lines is the mask of the row before.
 */
static u64 lines_at(const struct vec *rows, size_t at, u64 lines)
{
	u64 depth = ((const struct table_row *)rows->items[at])->depth, next = 0;

	if (!depth || depth > DEEPEST_DRAWN)
		return lines;
	while (++at < rows->count &&
	       (next = ((const struct table_row *)rows->items[at])->depth) > depth)
		;
	return (lines & ~(1ULL << depth)) | (u64)(next == depth) << depth;
}

/* Draws the headings if @row is NULL. */
static void draw_row(const struct report *report, const struct grid *grid,
		     const struct table_row *row, u64 lines)
{
	const char *label = label_of(grid, row);
	int pending = label ? -(int)strlen(label) : 0;
	char cell[CELL_SIZE], end[CELL_SIZE];

	fputs(label ? label : row ? "" : text_bold(report), report->file);
	for (size_t at = 0; at < grid->count; at++) {
		enum column_style style = grid->columns[at].style;
		const char *raw = row ? row->cells[at].text : NULL;

		if (raw && *raw && (style == COLUMN_TAIL || style == COLUMN_BRANCH))
			fprintf(report->file, "%*s", pending, "");
		if (raw && style == COLUMN_TAIL)
			draw_tail(report->file, grid, raw);
		else if (raw && style == COLUMN_BRANCH)
			draw_branch(report->file, row, raw, lines);
		else if (raw && style == COLUMN_ADDRESS)
			draw_cell(report->file,
				  fit_end(end, format_cell(cell, grid, row, at), grid->widths[at]),
				  grid->widths[at], true, &pending);
		else
			draw_cell(report->file,
				  row ? format_cell(cell, grid, row, at) :
					grid->columns[at].heading,
				  grid->widths[at], style >= COLUMN_NAME && style <= COLUMN_NOTE,
				  &pending);
	}
	fprintf(report->file, "%s\n", row ? "" : text_plain(report));
}

/* Returns @command escaped, with any arguments that @report may show. NULL if memory ran out. */
static char *command_to_draw(const struct report *report, const char *command)
{
	bool restores = report->omitted_args && text_ends(command, OMITTED_ARGS);
	size_t kept = strlen(command) - (restores ? strlen(OMITTED_ARGS) : 0);

	return text_escape_and_free(
		text_new("%.*s%s", (int)kept, command, restores ? report->omitted_args : ""));
}

/* Whether a row after @at has the same command. */
static bool is_repeated_below(const struct vec *rows, size_t at)
{
	const struct table_row *row = rows->items[at];

	while (++at < rows->count)
		if (text_same(((const struct table_row *)rows->items[at])->cells[1].text,
			      row->cells[1].text))
			return true;
	return false;
}

/* Draws a sentence, wrapped between words, and then its command if no later row has it. */
static void draw_item(const struct report *report, const struct table *table, size_t at)
{
	const struct table_row *row = table->rows.items[at];
	char *command;
	FILE *file = report->file;
	int indent = table->layout.title ? fprintf(file, "%zu.", at + 1) : 0, used;

	text_draw_paragraph(file, row->cells[0].text ? row->cells[0].text : "", indent);
	command = row->cells[1].text && !is_repeated_below(&table->rows, at) ?
			  command_to_draw(report, row->cells[1].text) :
			  NULL;
	if (!command)
		return;
	used = fprintf(file, "%*s%s:", indent + !!indent, "", table->layout.columns[1].heading);
	text_draw_command(file, command, used);
	free(command);
}

static void draw_bar(FILE *file, struct bucket bucket, u64 most, bool powers)
{
	char low[DURATION_SIZE], high[DURATION_SIZE];
	int length = (int)((double)bucket.count * BAR_WIDTH / (double)max_u64(most, 1));

	fprintf(file, "%9s .. %-9s %11llu |", phrase_bound(low, bucket.low_ns, powers),
		phrase_bound(high, bucket.high_ns, powers), bucket.count);
	for (int i = 0; i < length; i++)
		fputc('#', file);
	fputs(bucket.count && !length ? ".\n" : "\n", file);
}

static void draw_histogram(const struct report *report, const char *name,
			   const struct histogram *histogram, bool powers)
{
	char title[ESCAPED_SIZE(256)];
	const char *rest;

	if (!histogram->count)
		return;
	rest = text_escape_some(title, sizeof(title), name);
	fprintf(report->file, "\n%s%s%s%s%s\n", text_bold(report), title, *rest ? "+" : "",
		powers ? "" : ", in equal steps", text_plain(report));
	for (size_t i = 0; i < histogram->count; i++)
		draw_bar(report->file, histogram->buckets[i], histogram->most, powers);
}

static struct grid grid_of(const struct table *table)
{
	return (struct grid){ .table = table,
			      .columns = table->layout.columns,
			      .count = layout_width(&table->layout) };
}

static void narrow(struct table *table)
{
	struct grid grid;

	do
		grid = grid_of(table);
	while (!fit_columns(&grid) && table_drop_column(table));
}

static void draw_table(const struct report *report, const struct table *table)
{
	struct grid grid = grid_of(table);
	const struct table_row *row;
	u64 lines = 0;

	if (grid.columns[1].style == COLUMN_COMMAND) {
		for (size_t at = 0; at < table->rows.count; at++)
			draw_item(report, table, at);
		return;
	}
	if (grid.columns[0].style == COLUMN_PROSE) {
		vec_for_each(row, &table->rows)
			text_draw_sentence(report->file, row->cells[0].text);
		return;
	}
	fit_columns(&grid);
	draw_row(report, &grid, NULL, 0);
	for (size_t at = 0; at < table->rows.count; at++) {
		lines = lines_at(&table->rows, at, lines);
		draw_row(report, &grid, table->rows.items[at], lines);
	}
	if (layout_has_sums(&table->layout) && table->other_count)
		draw_row(report, &grid, &table->other, 0);
	if (layout_has_sums(&table->layout) && table->rows.count + table->other_count > 1 &&
	    !table->layout.keeps_all)
		draw_row(report, &grid, &table->all, 0);
	vec_for_each(row, &table->rows) {
		draw_histogram(report, row->caption, &row->powers, true);
		draw_histogram(report, row->caption, &row->linear, false);
	}
}

static bool is_in_part(const struct table *table, enum text_part part)
{
	return part == (table->setup.of_interval ? TEXT_INTERVAL :
			table->layout.concludes	 ? TEXT_CONCLUSION :
						   TEXT_SUMMARY);
}

bool text_draw_tables(const struct report *report, const struct table_set *set, enum text_part part)
{
	struct table *table;
	bool any = false;

	vec_for_each(table, &set->tables) {
		if (!table->rows.count || !is_in_part(table, part) ||
		    (!table->matters && report->top && !report->histograms))
			continue;
		/* The conclusion is one paragraph. */
		if (part == TEXT_SUMMARY || any == (part == TEXT_INTERVAL))
			fputc('\n', report->file);
		table_finish(table);
		narrow(table);
		if (table->layout.title && table->other_count)
			fprintf(report->file, "%s (the top %zu of %zu; --top 0 shows all)\n",
				table->layout.title, table->rows.count,
				table->rows.count + table->other_count);
		else if (table->layout.title)
			fprintf(report->file, "%s\n", table->layout.title);
		draw_table(report, table);
		table_clear(table);
		any = true;
	}
	return any;
}
