// SPDX-License-Identifier: MIT
#include "replay/excerpt.h"

#include <errno.h>

#include "util/duration.h"

#define S_PER_HOUR 3600
/* A time of day up to this long before the run's start is not taken for the next day's. */
#define EARLIEST_S (12 * S_PER_HOUR)

static bool parse_time_of_day(const char *text, u64 *ns)
{
	struct tm time = { 0 };
	const char *rest = strptime(text, "%H:%M", &time);

	if (rest && *rest)
		rest = strptime(rest, ":%S", &time);
	*ns = (u64)(time.tm_hour * S_PER_HOUR + time.tm_min * 60 + time.tm_sec) * NS_PER_S;
	return rest && !*rest;
}

int moment_parse(struct moment *moment, const char *option, const char *text, struct error *error)
{
	uint64_t ns = 0;

	*moment = (struct moment){ MOMENT_NONE };
	if (!text)
		return 0;
	if (parse_time_of_day(text, &moment->ns))
		moment->form = MOMENT_TIME_OF_DAY;
	else if (!duration_parse(text, NS_PER_S, &ns))
		*moment = (struct moment){ MOMENT_OFFSET, ns };
	else if (!date_parse(text, &ns))
		*moment = (struct moment){ MOMENT_DATE, ns };
	else
		return error_set(
			error, -EINVAL,
			"write it like 90s into the run, 14:02:30, or 2026-01-31T14:02:30Z",
			"--%s %s: not a time", option, text);
	return 0;
}

/* The first date with this time of day that is not before @earliest. */
static u64 date_of(u64 time_of_day_ns, time_t earliest)
{
	time_t date = 0;

	for (int days = 0; days < 2 && date < earliest; days++) {
		int seconds = (int)(time_of_day_ns / NS_PER_S);
		struct tm time;

		localtime_r(&earliest, &time);
		time = (struct tm){ .tm_year = time.tm_year,
				    .tm_mon = time.tm_mon,
				    .tm_mday = time.tm_mday + days,
				    .tm_hour = seconds / S_PER_HOUR,
				    .tm_min = seconds / 60 % 60,
				    .tm_sec = seconds % 60,
				    .tm_isdst = -1 };
		date = mktime(&time);
	}
	return (u64)date * NS_PER_S;
}

static s64 offset_of(struct moment moment, u64 started, u64 earliest, s64 otherwise)
{
	if (moment.form == MOMENT_TIME_OF_DAY)
		return (s64)(date_of(moment.ns, (time_t)(earliest / NS_PER_S)) - started);
	if (moment.form == MOMENT_DATE)
		return (s64)(moment.ns - started);
	return moment.form == MOMENT_OFFSET ? (s64)moment.ns : otherwise;
}

void excerpt_survey(struct excerpt *excerpt, const struct record *record, u64 line)
{
	u64 timeframe_ns = record_find(record, F_span_ns)->number;
	s64 middle = (s64)(excerpt->seen_ns + timeframe_ns / 2);

	if (record_is(record, T_start)) {
		u64 started = record->time;

		excerpt->from_ns = offset_of(excerpt->from, started,
					     sat_sub(started, EARLIEST_S * NS_PER_S), 0);
		excerpt->to_ns =
			offset_of(excerpt->to, started, started + (u64)excerpt->from_ns, INT64_MAX);
		excerpt->after_line = line;
	}
	if (!record_is(record, T_interval))
		return;
	excerpt->seen_ns += timeframe_ns;
	if (middle < excerpt->from_ns) {
		excerpt->after_line = line;
		excerpt->start_ns = excerpt->seen_ns;
	} else if (middle < excerpt->to_ns) {
		excerpt->last_line = line;
	}
}

void excerpt_rebase(const struct excerpt *excerpt, struct record *record)
{
	u64 start_ns = record_find(record, F_start_ns)->number;

	if (record_is(record, T_start))
		record->time += excerpt->start_ns;
	if (start_ns)
		record_set(record, F_start_ns, sat_sub(start_ns, excerpt->start_ns));
	if (record_find(record, F_wall_ns)->number)
		record_set(record, F_wall_ns,
			   sat_sub(record_number(record, F_wall_ns),
				   sat_sub(excerpt->start_ns, start_ns)));
}
