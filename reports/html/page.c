// SPDX-License-Identifier: MIT
/*
 * The HTML report: one self-contained page, written when the run ends. All of it is drawn here; its
 * script only sorts tables, collapses trees, and zooms and searches flame graphs.
 */
#include "records/page.h"
#include "reports/html/escape.h"
#include "reports/html/flames.h"
#include "reports/html/scatter.h"
#include "reports/html/table.h"
#include "reports/html/timeline.h"
#include "reports/phrases.h"
#include "reports/reports.h"

#define LEAST_TOP 500 /* rows kept despite --top, as tables here scroll and can be sorted */
#define MAX_LOG_LINES 1000

/*
 * Embeds a file as a string. It is aligned because the compiler may assume that an array is, and on
 * arm64 lld then refuses to link one that is not.
 */
#define EMBED(name, path)                                                                      \
	extern const char(name)[];                                                             \
	__asm__(".pushsection .rodata\n.balign 16\n" #name ": .incbin \"" path "\"\n.byte 0\n" \
		".popsection")

EMBED(html_style, "reports/html/page.css");
EMBED(html_script, "reports/html/page.js");

struct html_state {
	struct page page;
	struct run_phrases run;
	struct timeline timeline;
	struct scatter scatter;
	struct flames flames;
	struct vec log;
	u64 log_lines;
};

static void draw_head(FILE *file, const struct run_phrases *run, u64 span_ns)
{
	char time[DATE_SIZE], span[DURATION_SIZE];

	fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	      "<meta name=viewport content='width=device-width'>\n"
	      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
	      file);
	html_text(file, "<title>procstat: ", run->target, "</title>\n");
	fprintf(file, "<style>\n%s</style>\n", html_style);
	html_text(file, "<h1><span>procstat</span> ", run->target, "</h1>\n");
	fprintf(file, "<p class=legend>%s from ", duration_format(span, span_ns));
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
	bool whole = !*run->unmeasured && !record_number(end, "cut_off");

	if (record_number(end, "cut_off"))
		fputs("<p class=gap>" CUT_OFF_PHRASE "</p>\n", file);
	if (phrase_overhead(phrase, end) && overhead_distorts(end))
		html_text(file, "<p class=gap>", phrase, " " DISTORTED_PHRASE "</p>\n");
	else if (*phrase)
		html_text(file, "<p class=legend>", phrase, "</p>\n");
	if (*run->unmeasured)
		html_text(file, "<p class=gap>Not measured: ", run->unmeasured, "</p>\n");
	for (size_t i = 0; i < record_get(end, "lost")->number; i++) {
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

/* Draws the tables that lead, or else the rest. Returns whether any had rows. */
static bool draw_tables(FILE *file, const struct page *page, bool leading)
{
	struct table *table;
	bool any = false;

	vec_for_each(table, &page->tables) {
		if (!table->rows.count || table->layout->leads != leading)
			continue;
		table_finish(table);
		html_table(file, table);
		any = true;
	}
	return any;
}

static void draw_page(FILE *file, const struct view *const *views, struct html_state *state,
		      const struct record *end)
{
	draw_head(file, &state->run, record_number(end, "span_ns"));
	draw_gaps(file, views, &state->run, end);
	draw_tables(file, &state->page, true);
	scatter_draw(file, &state->scatter, state->run.started, record_number(end, "span_ns"));
	timeline_draw_budget(file, &state->timeline, state->run.started);
	timeline_draw_totals(file, &state->timeline, record_number(end, "span_ns"));
	timeline_draw(file, &state->timeline, state->run.started);
	flames_draw(file, &state->flames);
	if (!draw_tables(file, &state->page, false) && !record_number(end, "cut_off"))
		fputs("<p>No process matched.</p>\n", file);
	draw_log(file, state);
	fprintf(file, "<script>\n%s</script>\n</html>\n", html_script);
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

	if (record_is(record, "start")) {
		phrase_run(&state->run, record);
		state->page =
			(struct page){ .top = report->top ? max_u64(report->top, LEAST_TOP) : 0,
				       .powers = true,
				       .wide = true,
				       .summary_only = true };
		if (page_open(&state->page, report->views))
			return -ENOMEM;
	}
	if (page_add(&state->page, record) || timeline_add(&state->timeline, record) ||
	    scatter_add(&state->scatter, record) || flames_add(&state->flames, record))
		return -ENOMEM;
	if (record_is(record, "end"))
		draw_page(report->file, report->views, state, record);
	return record->type->log ? keep_log_line(report, record) : 0;
}

static void release(struct report *report)
{
	struct html_state *state = report->state;

	page_close(&state->page);
	timeline_clear(&state->timeline);
	scatter_clear(&state->scatter);
	flames_clear(&state->flames);
	vec_clear(&state->log, free);
}

const struct report_ops html_report = {
	.name = "html",
	.state_size = sizeof(struct html_state),
	.put = put,
	.release = release,
};
