// SPDX-License-Identifier: MIT
#include "run/output.h"

#include <string.h>

#include "util/duration.h"

/* The other reports go on, so one full disk does not cost the user every copy of the run. */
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

static void put(struct sink *sink, struct record *record)
{
	struct output *output = container_of(sink, struct output, sink);
	struct report *report;

	if (output->quiet && record->type->log)
		return;
	record->time = output->date;
	vec_for_each(report, output->reports) {
		if (report->broken)
			continue;
		if (report->ops->put(report, record))
			break_report(output, report, ENOMEM);
		else if (ferror(report->file))
			break_report(output, report, errno);
	}
}

void output_init(struct output *output, const struct vec *reports, bool quiet)
{
	*output = (struct output){ .sink = { put }, .reports = reports, .quiet = quiet };
}

void output_set_time(struct output *output, u64 time)
{
	/* Counted back from now, so that dates follow the wall clock when it is set. */
	u64 age = clock_ns(CLOCK_MONOTONIC) - (output->started + time);

	output->date = clock_ns(CLOCK_REALTIME) - age;
}

void output_flush(struct output *output)
{
	struct report *report;

	vec_for_each(report, output->reports) {
		if (!report->broken && fflush(report->file))
			break_report(output, report, errno);
	}
}
