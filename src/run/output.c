// SPDX-License-Identifier: MIT
#include "run/output.h"

#include <string.h>

#include "records/view.h"
#include "util/duration.h"
#include "util/path.h"

#define MAX_BACKLOG (8 << 20)

/* Gives up on one report. The others go on, so a full disk does not lose every copy of the run. */
static void break_report(struct output *output, struct report *report, int cause)
{
	struct error error;

	error_set(&error, -cause,
		  cause == EPIPE ? "to see the summary, end the run with -d or Ctrl-C" :
				   "free some space, or choose another place with -o",
		  "cannot write to %s: %s", report->destination, strerror(cause));
	error_print(&error);
	report->broken = true;
	output->failed = true;
}

static void put_analysed(struct sink *sink, struct record *record)
{
	struct output *output = container_of(sink, struct output, analysed);
	bool interval = record_is(record, T_interval);
	struct report *report;

	/* A saved run has microseconds, and its replay must give the same output. */
	record->time = output->date - output->date % NS_PER_US;
	vec_for_each(report, output->reports) {
		if (report->broken)
			continue;
		report->stale |= interval || record_is(record, T_start) || record_is(record, T_end);
		if (report->ops->put(report, record))
			break_report(output, report, ENOMEM);
		else if (report->file && ferror(report->file))
			break_report(output, report, errno);
	}
}

static void put(struct sink *sink, struct record *record)
{
	struct output *output = container_of(sink, struct output, sink);
	struct error error;

	if (output->quiet &&
	    ((record->type->log && !record->type->in_summary) || record->type->defines ||
	     record->timeframe.scope == SCOPE_INTERVAL || record_is(record, T_interval)))
		return;
	if (presenters_put(&output->analysers, record)) {
		error_no_memory(&error);
		error_print(&error);
		presenters_clear(&output->analysers);
		output->failed = true;
	}
	put_analysed(&output->analysed, record);
}

void output_init(struct output *output, const struct vec *reports, bool quiet)
{
	*output = (struct output){
		.sink = { put }, .analysed = { put_analysed }, .reports = reports, .quiet = quiet
	};
}

int output_analyse(struct output *output, const struct view *const *views)
{
	for (; *views; views++)
		if (presenters_add(&output->analysers, &(*views)->analyser,
				   (struct presenter_context){ .sink = &output->analysed }))
			return -ENOMEM;
	return 0;
}

void output_release(struct output *output)
{
	presenters_clear(&output->analysers);
}

void output_set_time(struct output *output, u64 time)
{
	/* Counted back from now, so that dates follow the wall clock when it is set. */
	u64 age = clock_ns(CLOCK_MONOTONIC) - (output->started + time);

	output->date = clock_ns(CLOCK_REALTIME) - age;
}

static int publish(struct report *report)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);
	int result;

	if (!file)
		return -ENOMEM;
	report->ops->publish(report, file);
	report->stale = false;
	result = fclose(file) ? -ENOMEM : path_replace(report->destination, text, size);
	free(text);
	return result;
}

void output_flush(struct output *output)
{
	struct report *report;

	spools_pump(&output->spools);
	vec_for_each(report, output->reports) {
		int result = report->broken ? 0 : -spools_failure(&output->spools, report->file);

		if (!report->broken && report->file && fflush(report->file))
			result = -errno;
		else if (!report->broken && report->ops->publish && report->stale)
			result = publish(report);
		if (result)
			break_report(output, report, -result);
	}
}

void output_spool(struct output *output)
{
	struct report *report;

	vec_for_each(report, output->reports) {
		if (report->opened)
			report->file =
				spools_wrap(&output->spools, report->opened, report->destination);
	}
	notice_redirect(spools_wrap(&output->spools, stderr, "standard error"));
}

bool output_is_clogged(const struct output *output)
{
	return spools_backlog(&output->spools, NULL) > MAX_BACKLOG;
}

void output_unspool(struct output *output)
{
	const char *name;
	size_t bytes = spools_backlog(&output->spools, &name);
	struct report *report;

	if (bytes) {
		notice("nothing reads %s, and its last %zu bytes are lost; write to a file with -o",
		       name, bytes);
		spools_pump(&output->spools);
		output->failed = true;
	}
	notice_redirect(NULL);
	spools_close(&output->spools);
	vec_for_each(report, output->reports)
		report->file = report->opened;
}
