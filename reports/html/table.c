// SPDX-License-Identifier: MIT
#include "reports/html/table.h"

#include "reports/html/escape.h"
#include "reports/phrases.h"

#define MAX_ROWS 10000 /* for tables that --top does not truncate; more slow a browser down */
#define OPEN_HISTOGRAMS 6
#define MAX_HISTOGRAMS 24

static bool is_text(enum column_style style)
{
	return style > COLUMN_ID && style < COLUMN_FIGURE;
}

static void draw_cell(FILE *file, const struct table *table, const struct table_row *row, size_t at)
{
	enum column_style style = table->layout.columns[at].style;
	const struct table_cell *cell = &row->cells[at];
	const char *text = cell->known ? cell->text : "-";
	char figure[DURATION_SIZE];

	if (style == COLUMN_BRANCH)
		fprintf(file, "<td class=branch style='--d:%llu'>", row->depth);
	else if (is_text(style))
		fputs(style == COLUMN_NOTE ? "<td class=note>" : "<td class=name>", file);
	else if (style == COLUMN_FIGURE)
		fputs("<td>", file);
	else if (!cell->known)
		fputs("<td data-v=-1>", file);
	else if (style == COLUMN_PERCENT)
		fprintf(file, "<td data-v=%llu class=share style='--w:%.3f'>", cell->number,
			(double)cell->number / (double)max_u64(table_whole_ns(table, row), 1));
	else
		fprintf(file, "<td data-v=%llu>", cell->number);
	html_text(file, "",
		  text ? text :
			 phrase_figure(figure, style, cell->number, table_whole_ns(table, row)),
		  "");
}

static void draw_sums(FILE *file, const struct table *table, const struct table_row *row,
		      const char *label)
{
	fprintf(file, "<tr><td class=note>%s", label);
	for (size_t at = 1; at < layout_width(&table->layout); at++) {
		if (table->layout.columns[at].style < COLUMN_TIME)
			fputs("<td>", file);
		else
			draw_cell(file, table, row, at);
	}
	fputc('\n', file);
}

static void draw_grid(FILE *file, const struct table *table)
{
	const struct column *columns = table->layout.columns;
	size_t width = layout_width(&table->layout);
	bool tree = columns[width - 1].style == COLUMN_BRANCH;
	char other[48];

	fprintf(file, "<div class=scroll><table class=%s><thead><tr>", tree ? "tree" : "sortable");
	for (size_t at = 0; at < width; at++)
		fprintf(file, "<th%s>%s", is_text(columns[at].style) ? " class=note" : "",
			columns[at].heading);
	fputs("\n<tbody>\n", file);
	for (size_t i = 0; i < table->rows.count && (i < MAX_ROWS || !table->layout.keeps_all);
	     i++) {
		fputs("<tr>", file);
		for (size_t at = 0; at < width; at++)
			draw_cell(file, table, table->rows.items[i], at);
		fputc('\n', file);
	}
	fputs("<tfoot>\n", file);
	snprintf(other, sizeof(other), "%zu more", table->other_count);
	if (table->other_count)
		draw_sums(file, table, &table->other, other);
	if (layout_has_sums(&table->layout) && table->rows.count > 1 && !table->layout.keeps_all)
		draw_sums(file, table, &table->all, "all");
	fputs("</table></div>\n", file);
	if (table->layout.keeps_all && table->rows.count > MAX_ROWS)
		fprintf(file,
			"<p>These are the first %d rows of %zu. The text format has them all.</p>\n",
			MAX_ROWS, table->rows.count);
}

static void draw_bar(FILE *file, struct bucket bucket, u64 most, bool powers)
{
	char low[DURATION_SIZE], high[DURATION_SIZE];

	fprintf(file, "<tr><td>%s &ndash; %s<td>%llu<td><i%s style='--w:%.4f'></i>\n",
		phrase_bound(low, bucket.low_ns, powers),
		phrase_bound(high, bucket.high_ns, powers), bucket.count,
		bucket.count ? "" : " hidden", (double)bucket.count / (double)max_u64(most, 1));
}

static void draw_histogram(FILE *file, const char *name, const struct histogram *histogram,
			   bool powers)
{
	if (!histogram->count)
		return;
	html_text(file, "<figure><figcaption>", name, powers ? "" : ", in equal steps");
	fputs("</figcaption><table>\n", file);
	for (size_t i = 0; i < histogram->count; i++)
		draw_bar(file, histogram->buckets[i], histogram->most, powers);
	fputs("</table></figure>\n", file);
}

static void draw_histograms(FILE *file, const struct table *table)
{
	size_t count =
		table->setup.top ? min_u64(table->rows.count, MAX_HISTOGRAMS) : table->rows.count;

	fputs("<div class=histograms>\n", file);
	for (size_t i = 0; i < count; i++) {
		const struct table_row *row = table->rows.items[i];

		if (i == OPEN_HISTOGRAMS)
			fprintf(file,
				"</div><details><summary>%zu more</summary><div class=histograms>\n",
				count - i);
		draw_histogram(file, row->caption, &row->powers, true);
		draw_histogram(file, row->caption, &row->linear, false);
	}
	fputs(count > OPEN_HISTOGRAMS ? "</div></details>\n" : "</div>\n", file);
}

/* Draws numbered sentences, each with its command. */
static void draw_items(FILE *file, const struct table *table)
{
	const struct table_row *row;

	fputs(table->layout.title ? "<ol class=findings>\n" : "<ol class='findings none'>\n", file);
	vec_for_each(row, &table->rows) {
		html_text(file, "<li>", row->cells[0].text ? row->cells[0].text : "", "\n");
		if (!row->cells[1].text)
			continue;
		fprintf(file, "<p class=legend>%s: ", table->layout.columns[1].heading);
		html_text(file, "<code>", row->cells[1].text, "</code></p>\n");
	}
	fputs("</ol>\n", file);
}

void html_table(FILE *file, const struct table *table)
{
	const struct table_row *row;

	if (table->layout.title)
		fprintf(file, "<h2>%s</h2>\n", table->layout.title);
	if (table->layout.columns[1].style == COLUMN_COMMAND) {
		draw_items(file, table);
		return;
	}
	if (table->layout.columns[0].style == COLUMN_PROSE) {
		vec_for_each(row, &table->rows)
			html_text(file, "<p>", row->cells[0].text, "</p>\n");
		return;
	}
	draw_grid(file, table);
	if (table->layout.histograms)
		draw_histograms(file, table);
}
