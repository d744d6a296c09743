// SPDX-License-Identifier: MIT
/* A comparison of two runs, as text. */
#include <unistd.h>

#include "records/table_set.h"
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
	struct table_set *set = report->state;

	if (!set->tables.count) {
		set->top = report->top;
		if (table_set_open(set, report->views))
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
	if (table_set_add(set, record))
		return -ENOMEM;
	if (record_is(record, T_comparison))
		text_draw_tables(report, set, TEXT_SUMMARY);
	return 0;
}

const struct report_ops comparison_text_report = {
	.name = "text",
	.state_size = sizeof(struct table_set),
	.put = put,
	.release = table_set_close,
};
