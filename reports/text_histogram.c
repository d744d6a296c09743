// SPDX-License-Identifier: MIT
#include "reports/text_histogram.h"

#include "reports/phrases.h"
#include "reports/text_table.h"
#include "util/text.h"

#define BAR_WIDTH 40
#define TITLE_SIZE ESCAPED_SIZE(256)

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

static void draw(const struct report *report, const char *name, const struct histogram *histogram,
		 bool powers)
{
	char title[TITLE_SIZE];
	const char *rest;

	if (!histogram->count)
		return;
	rest = text_escape_some(title, sizeof(title), name);
	fprintf(report->file, "\n%s%s%s%s%s\n", text_bold(report), title, *rest ? "+" : "",
		powers ? "" : ", in equal steps", text_plain(report));
	for (size_t i = 0; i < histogram->count; i++)
		draw_bar(report->file, histogram->buckets[i], histogram->most, powers);
}

void text_histograms_draw(const struct report *report, const struct table *table)
{
	const struct table_row *row;

	vec_for_each(row, &table->rows) {
		draw(report, row->caption, &row->powers, true);
		draw(report, row->caption, &row->linear, false);
	}
}
