// SPDX-License-Identifier: MIT
/*
 * The HTML report: one self-contained page, written when the run ends. All of it is drawn here; its
 * script only sorts tables, collapses trees, and zooms, searches and redraws flame graphs.
 */
#include "reports/html/document.h"
#include "reports/html/escape.h"
#include "reports/html/section.h"
#include "reports/phrases.h"
#include "reports/reports.h"

#define MAX_LOG_LINES 1000

/* In the order of the page, where they follow the leading tables. */
static const struct section *const sections[] = {
	&stall_marks_section,  &request_charts_section, &scatter_section,   &budget_chart_section,
	&stack_flames_section, &tree_flame_section,	&lifetimes_section, &cpu_charts_section,
};

struct html_state {
	struct table_set tables;
	struct run_phrases run;
	struct vec section_states;
	struct vec log;
	u64 log_lines;
};

static void draw_head(FILE *file, const struct run_phrases *run, u64 timeframe_ns)
{
	char time[DATE_SIZE], timeframe[DURATION_SIZE];

	fprintf(file, "<p class=legend>%s from ", duration_format(timeframe, timeframe_ns));
	html_text(file, "", phrase_time(time, "%Y-%m-%d %H:%M:%S %Z", run->started), "");
	html_text(file, "", run->host, "");
	html_text(file, " &middot; ", run->machine, "");
	html_text(file, " &middot; ", run->backend, "</p>\n");
}

/* Draws the warnings above the figures: a cut-off run, probe overhead, and what is missing. */
static void draw_gaps(FILE *file, const struct view *const *views, const struct run_phrases *run,
		      const struct record *end)
{
	char phrase[PHRASE_SIZE];
	bool whole = !*run->unmeasured && !record_number(end, F_cut_off);

	if (record_number(end, F_cut_off))
		fputs("<p class=gap>" CUT_OFF_PHRASE "</p>\n", file);
	if (phrase_overhead(phrase, end) && overhead_distorts(end))
		html_text(file, "<p class=gap>", phrase, " " DISTORTED_PHRASE "</p>\n");
	else if (*phrase)
		html_text(file, "<p class=legend>", phrase, "</p>\n");
	if (*run->unmeasured)
		html_text(file, "<p class=gap>Not measured: ", run->unmeasured, "</p>\n");
	for (size_t i = 0; i < record_get(end, F_lost)->number; i++) {
		if (!phrase_loss(phrase, views, end, i))
			continue;
		html_text(file, "<p class=gap>Lost: ", phrase, "</p>\n");
		whole = false;
	}
	if (phrase_loss_footnote(phrase, end, !whole))
		html_text(file, "<p class=legend>", phrase, "</p>\n");
}

static void draw_log(FILE *file, const struct html_state *state)
{
	const char *line;

	if (!state->log.count)
		return;
	fputs("<h2>Log</h2>\n", file);
	if (state->log_lines > state->log.count)
		fprintf(file, "<p class=legend>The first %zu lines of %llu.</p>\n",
			state->log.count, state->log_lines);
	fputs("<pre class=scroll>\n", file);
	vec_for_each(line, &state->log)
		html_text(file, "", line, "\n");
	fputs("</pre>\n", file);
}

static int draw_page(const struct report *report, const struct record *end)
{
	struct html_state *state = report->state;
	struct document document = { report->file };
	u64 timeframe_ns = record_number(end, F_span_ns), started = state->run.started;
	FILE *body;

	if (document_begin(&document, state->run.target))
		return -ENOMEM;
	draw_head(report->file, &state->run, timeframe_ns);
	draw_gaps(report->file, report->views, &state->run, end);
	body = document.body;
	document_draw_tables(body, &state->tables, true);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		sections[i]->draw(body, state->section_states.items[i], started, timeframe_ns);
	if (!document_draw_tables(body, &state->tables, false) && !record_number(end, F_cut_off))
		fputs("<p>No process matched.</p>\n", body);
	draw_log(body, state);
	return document_end(&document);
}

static int keep_log_line(const struct report *report, const struct record *record)
{
	struct html_state *state = report->state;

	if (state->log_lines++ >= MAX_LOG_LINES)
		return 0;
	return vec_adopt(&state->log, phrase_log_line(report->views, record));
}

static int put(struct report *report, const struct record *record)
{
	struct html_state *state = report->state;
	struct vec *states = &state->section_states;

	if (record_is(record, T_start)) {
		phrase_run(&state->run, record);
		if (document_open_tables(&state->tables, report->views, report->top))
			return -ENOMEM;
	}
	if (table_set_add(&state->tables, record))
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (i == states->count && !vec_push_new(states, sections[i]->state_size))
			return -ENOMEM;
		if (sections[i]->add(states->items[i], record))
			return -ENOMEM;
	}
	if (record_is(record, T_end))
		return draw_page(report, record);
	return record->type->log ? keep_log_line(report, record) : 0;
}

static void release(void *opaque)
{
	struct html_state *state = opaque;

	table_set_close(&state->tables);
	for (size_t i = 0; i < state->section_states.count; i++)
		sections[i]->release(state->section_states.items[i]);
	vec_clear(&state->section_states, free);
	vec_clear(&state->log, free);
}

const struct report_ops html_report = {
	.name = "html",
	.state_size = sizeof(struct html_state),
	.put = put,
	.release = release,
};
