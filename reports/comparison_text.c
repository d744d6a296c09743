// SPDX-License-Identifier: MIT
/* A comparison of two runs, as text. */
#include <unistd.h>

#include "records/page.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "reports/text_table.h"
#include "util/text.h"

static void draw_run(const struct report *report, const struct record *run)
{
	char phrase[PHRASE_SIZE];

	fprintf(report->file, "%s%-7s %s", text_bold(report),
		strcmp(record_text(run, F_side), "before") ? "After:" : "Before:",
		text_plain(report));
	text_write(report->file, phrase_target(phrase, run), NULL);
	fputs("\n        ", report->file);
	text_write(report->file, phrase_compared_run(phrase, run), NULL);
	fputc('\n', report->file);
}

static int put(struct report *report, const struct record *record)
{
	struct page *page = report->state;
	struct table *table;

	if (!page->tables.count) {
		page->top = report->top;
		if (page_open(page, report->views))
			return -ENOMEM;
	}
	if (record_is(record, T_run))
		draw_run(report, record);
	if (record_is(record, T_warning) && !isatty(fileno(report->file))) {
		/* A terminal has shown it already, from standard error. */
		fputs("Warning: ", report->file);
		text_write(report->file, record_text(record, F_text), NULL);
		fputc('\n', report->file);
	}
	if (page_add(page, record))
		return -ENOMEM;
	if (!record_is(record, T_comparison))
		return 0;
	vec_for_each(table, &page->tables) {
		if (!table->rows.count)
			continue;
		fputc('\n', report->file);
		text_table_finish_and_draw(report, table);
	}
	return 0;
}

static void release(struct report *report)
{
	page_close(report->state);
}

const struct report_ops comparison_text_report = {
	.name = "text",
	.state_size = sizeof(struct page),
	.put = put,
	.release = release,
};
