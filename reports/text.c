// SPDX-License-Identifier: MIT
/* Text for a person: a banner, the log, a table each interval, and the summary. */
#include <string.h>
#include <time.h>

#include "model/page.h"
#include "reports/reports.h"
#include "reports/text_histogram.h"
#include "reports/text_table.h"
#include "util/duration.h"
#include "util/text.h"
#include "util/util.h"

#define TARGET_WIDTH 60
#define PHRASE_SIZE 320

struct text_state {
	struct page page;
	char target[PHRASE_SIZE];
	char backend[PHRASE_SIZE];
	char machine[PHRASE_SIZE];
	char unmeasured[PHRASE_SIZE];
	u64 started;
	bool hide_log;
	bool after_table; /* the last line written was the blank one below a table */
};

static const struct {
	const char *cause;
	const char *meaning;
} loss_meanings[] = {
	{ "events", "log lines, missing from the spawn counts too; times are whole" },
	{ "switches", "switch(es) that the kernel did not show; part of a slice is left out" },
	{ "processes", "processes without a row of their own" },
	{ "threads", "times that a thread found no room in the tables" },
	{ "rows", "times that a row found no room; its time is in the CPU totals" },
	{ "hooks", "times that the kernel skipped a probe" },
	{ "records", "trace records, and the time, calls and log lines that were in them" },
	{ "calls", "calls that found no room in the tables" },
	{ "blame", "shares of a wait that found no room in the tables" },
	{ "hits", "hits that found no room in the tables" },
};

static const char *plural(u64 count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static void print_time(FILE *file, const char *format, u64 ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	char text[64];
	struct tm local;

	strftime(text, sizeof(text), format, localtime_r(&seconds, &local));
	fputs(text, file);
}

static void remember_start(struct text_state *state, const struct record *start)
{
	const char *kind = record_text(start, "target_kind"),
		   *backend = record_text(start, "backend");
	u64 cpus = record_number(start, "cpus");
	const struct value *unmeasured = record_get(start, "unmeasured");
	char target[PHRASE_SIZE - 16];
	size_t fits;

	text_escape(target, sizeof(target), record_text(start, "target"));
	fits = text_fit(target, TARGET_WIDTH);
	snprintf(state->target, PHRASE_SIZE, "%s%.*s%s",
		 !strcmp(kind, "pid")	 ? "PID " :
		 !strcmp(kind, "cgroup") ? "cgroup " :
					   "",
		 (int)fits, target, target[fits] ? "..." : "");
	snprintf(state->backend, PHRASE_SIZE, "%s (hrtimer %s%s)",
		 strcmp(backend, "bpf") ? backend : "BPF",
		 record_has(start, "hrtimer_source") ? "from " : "not measured",
		 record_has(start, "hrtimer_source") ? record_text(start, "hrtimer_source") : "");
	snprintf(state->machine, PHRASE_SIZE, "Linux %s, %llu CPU%s", record_text(start, "kernel"),
		 cpus, plural(cpus, "s"));
	for (size_t i = 0, used = 0; i < unmeasured->number && used < PHRASE_SIZE; i++)
		used += (size_t)snprintf(state->unmeasured + used, PHRASE_SIZE - used, "%s%s",
					 i ? ", " : "", unmeasured->texts[i]);
	state->started = start->time;
	/* A command's own output and its tree would drown in its log. */
	state->hide_log = !strcmp(kind, "command") && record_lists(start, "views", "tree");
}

static void draw_banner(const struct report *report, const struct record *start)
{
	const struct text_state *state = report->state;
	u64 processes = record_number(start, "processes");
	bool command = !strcmp(record_text(start, "target_kind"), "command");
	char interval[DURATION_SIZE];

	fprintf(report->file, "procstat: %s: ", state->target);
	if (!command)
		fprintf(report->file, "%llu process%s, ", processes, plural(processes, "es"));
	fputs(state->backend, report->file);
	if (!report->quiet)
		fprintf(report->file, ", every %s",
			duration_words(interval, record_number(start, "interval_ns")));
	if (!command)
		fputs(report->quiet || report->ops == &text_report ? "; Ctrl-C for the summary" :
								     "; Ctrl-C to stop",
		      report->file);
	fputc('\n', report->file);
}

static int draw_log_line(const struct report *report, const struct record *record)
{
	char *raw = NULL, *shown;
	size_t size = 0;
	FILE *line = open_memstream(&raw, &size);

	if (!line)
		return -ENOMEM;
	for (const struct view *const *view = report->views; *view; view++)
		if ((*view)->describe)
			(*view)->describe(record, line);
	shown = fclose(line) ? NULL : malloc(ESCAPED_SIZE(size));
	if (shown) {
		print_time(report->file, "%H:%M:%S", record->time);
		fprintf(report->file, ".%03llu %s\n", record->time % NS_PER_S / NS_PER_MS,
			text_escape(shown, ESCAPED_SIZE(size), raw));
	}
	free(raw);
	if (!shown)
		return -ENOMEM;
	free(shown);
	return 0;
}

static void draw_losses(FILE *file, const struct value *lost, bool say_if_none)
{
	for (size_t i = 0; i < lost->number; i++) {
		const char *meaning = lost->texts[i];

		if (!lost->counts[i])
			continue;
		for (size_t known = 0; known < ARRAY_SIZE(loss_meanings); known++)
			if (!strcmp(loss_meanings[known].cause, lost->texts[i]))
				meaning = loss_meanings[known].meaning;
		fprintf(file, "Lost: %llu %s\n", lost->counts[i], meaning);
		say_if_none = false;
	}
	if (say_if_none)
		fputs("Lost: nothing\n", file);
}

static void draw_title(const struct report *report, const struct table *table)
{
	fputs(table->layout->title, report->file);
	if (table->other_count)
		fprintf(report->file, " (the top %zu of %zu; --top 0 shows all)", table->rows.count,
			table->rows.count + table->other_count);
	fputc('\n', report->file);
}

/* Draws and empties the interval's tables or the summary's. Returns how many had rows. */
static int draw_tables(const struct report *report, bool summary)
{
	struct text_state *state = report->state;
	struct table *table;
	int drawn = 0;

	vec_for_each(table, &state->page.tables) {
		if (!table->rows.count || (table->layout->scope != SCOPE_INTERVAL) != summary)
			continue;
		table_finish(table);
		if (summary || drawn)
			fputc('\n', report->file);
		if (table->layout->title)
			draw_title(report, table);
		text_table_draw(report, table);
		text_histograms_draw(report, table);
		table_clear(table);
		drawn++;
	}
	return drawn;
}

static void draw_interval(const struct report *report, const struct record *interval)
{
	const struct text_state *state = report->state;
	char span[DURATION_SIZE];

	fputs(state->after_table ? "" : "\n", report->file);
	print_time(report->file, "%H:%M:%S", interval->time);
	fprintf(report->file, "  %s\n", duration_format(span, record_number(interval, "span_ns")));
	if (!draw_tables(report, false))
		fputs("(nothing ran)\n", report->file);
	draw_losses(report->file, record_get(interval, "lost"), false);
	fputc('\n', report->file);
}

static void draw_summary(const struct report *report, const struct record *end)
{
	const struct text_state *state = report->state;
	char span[DURATION_SIZE];

	fprintf(report->file, "%sSummary of %s%s\n%s from ", text_bold(report), state->target,
		text_plain(report), duration_format(span, record_number(end, "span_ns")));
	print_time(report->file, "%Y-%m-%d %H:%M:%S %Z", state->started);
	fprintf(report->file, "\n%s, %s\n", state->machine, state->backend);
	if (!draw_tables(report, true))
		fputs("\nNo process matched.\n", report->file);
	fputc('\n', report->file);
	if (*state->unmeasured)
		fprintf(report->file, "Not measured: %s; procstat --check says why\n",
			state->unmeasured);
	draw_losses(report->file, record_get(end, "lost"), !strstr(state->unmeasured, "spawns"));
}

static int put(struct report *report, const struct record *record)
{
	struct text_state *state = report->state;

	if (record_is(record, "start")) {
		remember_start(state, record);
		if (!report->quiet)
			draw_banner(report, record);
		if (page_open(&state->page, report))
			return -ENOMEM;
	}
	if (page_add(&state->page, record))
		return -ENOMEM;
	if (record_is(record, "interval")) {
		draw_interval(report, record);
		state->after_table = true;
	} else if (record_is(record, "end")) {
		draw_summary(report, record);
	} else if (record->type->log && !state->hide_log) {
		state->after_table = false;
		return draw_log_line(report, record);
	}
	return 0;
}

static void release(struct report *report)
{
	page_close(&((struct text_state *)report->state)->page);
}

static int put_banner(struct report *report, const struct record *record)
{
	if (record_is(record, "start")) {
		remember_start(report->state, record);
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
