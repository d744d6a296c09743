// SPDX-License-Identifier: MIT
/* Text for a person: a banner, the log, a table each interval, and the summary. */
#include <string.h>

#include "records/table_set.h"
#include "reports/phrases.h"
#include "reports/reports.h"
#include "reports/text_table.h"
#include "util/text.h"

#define NOTHING_RAN "(nothing ran)\n"

struct text_state {
	struct table_set tables;
	struct run_phrases run;
	bool hide_log;
	bool lists_sleepers; /* the run says who is asleep in an interval in which nothing ran */
	bool ran;	     /* the open interval has had a `cpu` record */
	bool after_table;    /* the last line written was the blank one below a table */
};

static void draw_banner(const struct report *report, const struct record *start)
{
	const struct text_state *state = report->state;
	u64 processes = record_number(start, F_processes);
	bool command = !strcmp(record_text(start, F_target_kind), "command");
	char interval[DURATION_SIZE];

	fprintf(report->file, "procstat: %s: ", state->run.target);
	if (!command)
		fprintf(report->file, "%llu process%s, ", processes, plural(processes, "es"));
	fputs(state->run.backend, report->file);
	if (!report->quiet)
		fprintf(report->file, ", every %s",
			duration_words(interval, record_number(start, F_interval_ns)));
	if (!command && !report->replayed)
		fputs(report->quiet || report->ops == &text_report ? "; Ctrl-C for the summary" :
								     "; Ctrl-C to stop",
		      report->file);
	fputc('\n', report->file);
}

static int draw_log_line(const struct report *report, const struct record *record)
{
	char *line = phrase_log_line(report->views, record);

	if (!line)
		return -ENOMEM;
	text_write(report->file, line, NULL);
	fputc('\n', report->file);
	free(line);
	return 0;
}

/* Writes a line for each loss in an `interval` or `end` record. Returns whether it wrote any. */
static bool draw_losses(const struct report *report, const struct record *closing)
{
	char phrase[PHRASE_SIZE];
	bool any = false;

	for (size_t i = 0; i < record_get(closing, F_lost)->number; i++) {
		if (!phrase_loss(phrase, report->views, closing, i))
			continue;
		fprintf(report->file, "Lost: %s\n", phrase);
		any = true;
	}
	return any;
}

static void draw_interval(const struct report *report, const struct record *interval)
{
	const struct text_state *state = report->state;
	char time[DATE_SIZE], timeframe[DURATION_SIZE];

	fprintf(report->file, "%s%s  %s\n", state->after_table ? "" : "\n",
		phrase_time(time, "%H:%M:%S", interval->time),
		duration_format(timeframe, record_number(interval, F_span_ns)));
	if (state->lists_sleepers && !state->ran)
		fputs(NOTHING_RAN, report->file);
	if (!text_draw_tables(report, &state->tables, TEXT_INTERVAL) && !state->lists_sleepers)
		fputs(NOTHING_RAN, report->file);
	draw_losses(report, interval);
	fputc('\n', report->file);
}

static void draw_summary(const struct report *report, const struct record *end)
{
	const struct text_state *state = report->state;
	char time[DATE_SIZE], timeframe[DURATION_SIZE], footnote[PHRASE_SIZE];
	bool gaps;

	fprintf(report->file, "%sSummary of %s%s\n%s from %s%s\n%s, %s\n", text_bold(report),
		state->run.target, text_plain(report),
		duration_format(timeframe, record_number(end, F_span_ns)),
		phrase_time(time, "%Y-%m-%d %H:%M:%S %Z", state->run.started), state->run.host,
		state->run.machine, state->run.backend);
	if (record_number(end, F_cut_off))
		fputs(CUT_OFF_PHRASE "\n", report->file);
	if (phrase_overhead(footnote, end))
		fprintf(report->file, "%s\n%s", footnote,
			overhead_distorts(end) ? DISTORTED_PHRASE "\n" : "");
	if (*state->run.unmeasured)
		fprintf(report->file, "Not measured: %s; procstat --check says why\n",
			state->run.unmeasured);
	/* A back end that sees no spawns cannot tell that it lost nothing. */
	gaps = draw_losses(report, end) || strstr(state->run.unmeasured, "spawns");
	if (phrase_loss_footnote(footnote, end, gaps))
		fprintf(report->file, "%s\n", footnote);
	if (!text_draw_tables(report, &state->tables, TEXT_SUMMARY) &&
	    !record_number(end, F_cut_off))
		fputs("\nNo process matched.\n", report->file);
	text_draw_tables(report, &state->tables, TEXT_CONCLUSION);
}

static int put(struct report *report, const struct record *record)
{
	struct text_state *state = report->state;

	if (record_is(record, T_start)) {
		phrase_run(&state->run, record);
		/* With --tree, the log would bury a command's own output and the tree. */
		state->hide_log = !strcmp(record_text(record, F_target_kind), "command") &&
				  record_lists(record, F_views, "tree");
		state->lists_sleepers = record_lists(record, F_views, "blocked");
		if (!report->quiet)
			draw_banner(report, record);
		state->tables =
			(struct table_set){ .top = report->top, .powers = report->histograms };
		if (table_set_open(&state->tables, report->views))
			return -ENOMEM;
	}
	if (report->quiet &&
	    (record->timeframe.scope == SCOPE_INTERVAL || record_is(record, T_interval)))
		return 0; /* they are for the screen */
	state->ran |= record_is(record, T_cpu);
	if (table_set_add(&state->tables, record))
		return -ENOMEM;
	if (record_is(record, T_interval)) {
		draw_interval(report, record);
		state->after_table = true;
		state->ran = false;
	} else if (record_is(record, T_end)) {
		draw_summary(report, record);
	} else if (record->type->log && !state->hide_log && !report->quiet) {
		state->after_table = false;
		return draw_log_line(report, record);
	}
	return 0;
}

static void release(void *opaque)
{
	table_set_close(&((struct text_state *)opaque)->tables);
}

static int put_banner(struct report *report, const struct record *record)
{
	if (record_is(record, T_start)) {
		phrase_run(&((struct text_state *)report->state)->run, record);
		draw_banner(report, record);
	}
	return 0;
}

const struct report_ops text_report = {
	.name = "text",
	.state_size = sizeof(struct text_state),
	.put = put,
	.release = release,
};

const struct report_ops banner_report = {
	.name = "banner",
	.state_size = sizeof(struct text_state),
	.put = put_banner,
};
