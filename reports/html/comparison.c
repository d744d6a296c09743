// SPDX-License-Identifier: MIT
/*
 * A comparison of two runs, as a page. It also gets the runs' own records, for their stacks, with
 * one `end` for each side.
 */
#include "reports/html/document.h"
#include "reports/html/escape.h"
#include "reports/html/flame.h"
#include "reports/phrases.h"
#include "reports/reports.h"

enum {
	RUNNING,
	ALL,
	KINDS
};

struct comparison_state {
	struct table_set tables;
	struct document document;
	size_t runs_read;
	u64 timeframe_ns[2];
	struct flame flames[2][KINDS]; /* before, and after */
};

/* A process's name is left out, since it may have changed between the runs. */
static int add_stack(struct flame flames[KINDS], const struct record *record)
{
	if (stack_is_running(record) && flame_add_stack(&flames[RUNNING], record, 0))
		return -ENOMEM;
	return flame_add_stack(&flames[ALL], record, WITH_ACTIVITY_LAST);
}

/* A graph cannot show what its own run lacks, so each run has its turn to give the widths. */
static void draw_flames(FILE *file, struct comparison_state *state)
{
	static const char *const labels[] = { "Running, after", "Running, before", "All, after",
					      "All, before" };

	fputs("<h2>Differential flame graph</h2>\n<div class=graphs>\n", file);
	for (size_t graph = 0; graph < ARRAY_SIZE(labels); graph++)
		flame_draw_choice(file, graph, labels[graph], !graph);
	for (size_t graph = 0; graph < ARRAY_SIZE(labels); graph++) {
		bool after = !(graph % 2);
		struct flame_rival rival = { &state->flames[!after][graph / 2],
					     state->timeframe_ns[after],
					     state->timeframe_ns[!after], !after };

		fputs("<section>\n", file);
		flame_draw(file, &state->flames[after][graph / 2], &rival);
		fputs("</section>\n", file);
	}
	fputs("</div>\n", file);
}

static int put_compared(struct report *report, const struct record *record)
{
	struct comparison_state *state = report->state;
	char phrase[PHRASE_SIZE];

	if (!state->document.file) {
		state->document.file = report->file;
		if (document_open_tables(&state->tables, report->views, report->top) ||
		    document_begin(&state->document, "comparison"))
			return -ENOMEM;
	}
	if (record_is(record, T_run)) {
		html_text(report->file, "<p class=legend><b>", record_text(record, F_side),
			  "</b> ");
		html_text(report->file, "", phrase_target(phrase, record), ": ");
		html_text(report->file, "", phrase_compared_run(phrase, record), "</p>\n");
	}
	if (record_is(record, T_warning))
		html_text(report->file, "<p class=gap>Warning: ", record_text(record, F_text),
			  "</p>\n");
	if (table_set_add(&state->tables, record))
		return -ENOMEM;
	if (!record_is(record, T_comparison))
		return 0;
	html_text(report->file, "<p class='findings none'>", record_text(record, F_text), "</p>\n");
	document_draw_tables(state->document.body, &state->tables, true);
	if (state->flames[0][ALL].total_ns && state->flames[1][ALL].total_ns)
		draw_flames(state->document.body, state);
	document_draw_tables(state->document.body, &state->tables, false);
	return document_end(&state->document);
}

static int put(struct report *report, const struct record *record)
{
	struct comparison_state *state = report->state;

	if (state->runs_read == ARRAY_SIZE(state->flames))
		return put_compared(report, record);
	if (record_is(record, T_end))
		state->timeframe_ns[state->runs_read++] = record_number(record, F_span_ns);
	return has_stack(record) ? add_stack(state->flames[state->runs_read], record) : 0;
}

static void release(void *opaque)
{
	struct comparison_state *state = opaque;

	table_set_close(&state->tables);
	for (size_t i = 0; i < 2UL * KINDS; i++)
		flame_clear(&state->flames[i / KINDS][i % KINDS]);
}

const struct report_ops comparison_html_report = {
	.name = "html",
	.state_size = sizeof(struct comparison_state),
	.put = put,
	.release = release,
};
