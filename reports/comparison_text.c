// SPDX-License-Identifier: MIT
/* A comparison of two runs, as text. */
#include <unistd.h>

#include "records/table_set.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "reports/text_table.h"
#include "reports/text_wrap.h"
#include "util/text.h"

struct comparison_text {
	struct table_set tables;
	struct vec preamble; /* the lines about the runs, which wait for the verdict to be drawn
				first */
};

static char *describe_run(const struct report *report, const struct record *run)
{
	char phrase[PHRASE_SIZE], target[ESCAPED_SIZE(PHRASE_SIZE)],
		rest[ESCAPED_SIZE(PHRASE_SIZE)];

	text_escape(target, sizeof(target), phrase_target(phrase, run));
	text_escape(rest, sizeof(rest), phrase_compared_run(phrase, run));
	return text_new("%s%-7s %s%s\n        %s", text_bold(report),
			strcmp(record_text(run, F_side), "before") ? "After:" : "Before:",
			text_plain(report), target, rest);
}

static int put(struct report *report, const struct record *record)
{
	struct comparison_text *state = report->state;
	const char *line;

	if (!state->tables.tables.count) {
		state->tables.top = report->top;
		if (table_set_open(&state->tables, report->views))
			return -ENOMEM;
	}
	if (record_is(record, T_run) && vec_adopt(&state->preamble, describe_run(report, record)))
		return -ENOMEM;
	/* A terminal has shown a warning already, from standard error. */
	if (record_is(record, T_warning) && !isatty(fileno(report->file)) &&
	    vec_adopt(&state->preamble,
		      text_escape_and_free(text_new("Warning: %s", record_text(record, F_text)))))
		return -ENOMEM;
	if (table_set_add(&state->tables, record))
		return -ENOMEM;
	if (!record_is(record, T_comparison))
		return 0;
	text_draw_paragraph(report->file, record_text(record, F_text), 0);
	fputc('\n', report->file);
	vec_for_each(line, &state->preamble)
		fprintf(report->file, "%s\n", line);
	text_draw_tables(report, &state->tables, TEXT_SUMMARY);
	return 0;
}

static void release(void *opaque)
{
	struct comparison_text *state = opaque;

	table_set_close(&state->tables);
	vec_clear(&state->preamble, free);
}

const struct report_ops comparison_text_report = {
	.name = "text",
	.state_size = sizeof(struct comparison_text),
	.put = put,
	.release = release,
};
