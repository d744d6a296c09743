// SPDX-License-Identifier: MIT
#include "reports/phrases.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "records/labels.h"
#include "records/framing.h"
#include "util/command_line.h"
#include "util/error.h"
#include "util/text.h"

#define TARGET_WIDTH 60
#define LONGEST_EXACT 7
#define DISTORTING_PERCENT 10.0
#define SLIGHT_PERCENT 1.0 /* a loss below this share of on-CPU time is within its accuracy */

PRINTF_LIKE(2, 3) static void append(char phrase[PHRASE_SIZE], const char *format, ...)
{
	size_t used = strlen(phrase);
	char raw[PHRASE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_escape(phrase + used, PHRASE_SIZE - used, raw);
}

void phrase_run(struct run_phrases *phrases, const struct record *start)
{
	const char *kind = record_text(start, F_target_kind);
	const char *backend = record_text(start, F_backend);
	const struct value *unmeasured = record_get(start, F_unmeasured);
	bool hrtimer = record_has(start, F_hrtimer_source);
	u64 cpus = record_number(start, F_cpus);
	char target[PHRASE_SIZE];

	*phrases = (struct run_phrases){ .started = start->time };
	append(phrases->target, "%s%s",
	       !strcmp(kind, "pid")    ? "PID " :
	       !strcmp(kind, "cgroup") ? "cgroup " :
					 "",
	       strcmp(kind, "all") ? phrase_target(target, start) : "the machine");
	if (record_has(start, F_host))
		append(phrases->host, " on %.64s", record_text(start, F_host));
	append(phrases->backend, "%s (hrtimer %s%s)", strcmp(backend, "bpf") ? backend : "BPF",
	       hrtimer ? "from " : "not measured",
	       hrtimer ? record_text(start, F_hrtimer_source) : "");
	append(phrases->machine, "Linux %s, %llu CPU%s", record_text(start, F_kernel), cpus,
	       plural(cpus, "s"));
	for (size_t i = 0; i < unmeasured->number; i++)
		append(phrases->unmeasured, "%s%s", i ? ", " : "", unmeasured->texts[i]);
}

char *phrase_time(char out[DATE_SIZE], const char *format, u64 ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm local;

	out[strftime(out, DATE_SIZE, format, localtime_r(&seconds, &local))] = '\0';
	return out;
}

static const char *loss_meaning(const struct view *const *views, const char *cause)
{
	for (; *views; views++)
		if ((*views)->loss.name && !strcmp((*views)->loss.name, cause))
			return (*views)->loss.meaning;
	for (size_t i = 0; i < ARRAY_SIZE(core_losses); i++)
		if (!strcmp(core_losses[i].name, cause))
			return core_losses[i].meaning;
	return cause;
}

static double unseen_percent(const struct record *closing)
{
	return percent_of(record_number(closing, F_unseen_ns), record_number(closing, F_oncpu_ns));
}

/*
 * Whether the @index'th loss is too small to matter. That can only be known of lost switches, and
 * not in runs saved by older releases, which lack `oncpu_ns` here.
 */
static bool is_slight(const struct record *closing, size_t index)
{
	return !strcmp(record_get(closing, F_lost)->texts[index], "switches") &&
	       record_number(closing, F_oncpu_ns) && unseen_percent(closing) < SLIGHT_PERCENT;
}

bool phrase_loss(char out[PHRASE_SIZE], const struct view *const *views,
		 const struct record *closing, size_t index)
{
	const struct value *lost = record_get(closing, F_lost);

	*out = '\0';
	if (!lost->counts[index] || is_slight(closing, index))
		return false;
	if (text_ends(lost->texts[index], "_us"))
		append(out, "%s",
		       duration_format((char[DURATION_SIZE]){ 0 },
				       lost->counts[index] * NS_PER_US));
	else
		append(out, "%llu", lost->counts[index]);
	append(out, " %s", loss_meaning(views, lost->texts[index]));
	return true;
}

static bool phrase_slight_loss(char out[PHRASE_SIZE], const struct record *closing)
{
	const struct value *lost = record_get(closing, F_lost);

	*out = '\0';
	for (size_t i = 0; i < lost->number; i++)
		if (lost->counts[i] && is_slight(closing, i))
			append(out, "%llu hidden switch%s, at most %.2f%% of the on-CPU time",
			       lost->counts[i], plural(lost->counts[i], "es"),
			       fmax(ceil(unseen_percent(closing) * 100) / 100, 0.01));
	return *out;
}

bool phrase_loss_footnote(char out[PHRASE_SIZE], const struct record *closing, bool others)
{
	char slight[PHRASE_SIZE];

	*out = '\0';
	if (phrase_slight_loss(slight, closing))
		append(out, others ? "Also lost: %s" : "Lost: nothing of note (%s)", slight);
	else if (!others)
		append(out, "Lost: nothing");
	return *out;
}

bool overhead_distorts(const struct record *end)
{
	return percent_of(record_number(end, F_overhead_ns), record_number(end, F_oncpu_ns)) >=
	       DISTORTING_PERCENT;
}

bool phrase_overhead(char out[PHRASE_SIZE], const struct record *end)
{
	u64 oncpu_ns = record_number(end, F_oncpu_ns);
	u64 ns = min_u64(record_number(end, F_overhead_ns), oncpu_ns); /* it is an estimate */
	char time[DURATION_SIZE];

	*out = '\0';
	if (ns)
		append(out, "Probes cost the target about %s, %.*f%% of its on-CPU time.",
		       duration_format(time, ns), !overhead_distorts(end),
		       fmax(percent_of(ns, oncpu_ns), 0.1));
	return ns;
}

void notice_overhead(const struct record *end)
{
	char phrase[PHRASE_SIZE];

	if (overhead_distorts(end) && phrase_overhead(phrase, end))
		notice("%s " DISTORTED_PHRASE, phrase);
}

void notice_losses(const struct view *const *views, const struct record *end)
{
	char phrase[PHRASE_SIZE];

	for (size_t i = 0; i < record_get(end, F_lost)->number; i++)
		if (phrase_loss(phrase, views, end, i))
			notice("lost %s", phrase);
	if (phrase_slight_loss(phrase, end))
		notice("a slight loss: %s", phrase);
	notice_overhead(end);
}

char *phrase_log_line(const struct view *const *views, const struct record *record)
{
	char *text = NULL, time[DATE_SIZE];
	size_t size = 0;
	FILE *line = open_memstream(&text, &size);

	if (!line)
		return NULL;
	fprintf(line, "%s.%03llu ", phrase_time(time, "%H:%M:%S", record->time),
		record->time % NS_PER_S / NS_PER_MS);
	for (; *views; views++)
		if ((*views)->describe)
			(*views)->describe(record, line);
	return text_close(line, &text);
}

static void format_count(char out[DURATION_SIZE], u64 count)
{
	const char *unit = "MGTPE";
	double value = (double)count / 1e6;

	for (; value >= 999.5; unit++)
		value /= 1000;
	if (count < 1000000)
		snprintf(out, DURATION_SIZE, "%llu", count);
	else
		snprintf(out, DURATION_SIZE, "%.3g%c", value, *unit);
}

static void format_percent(char out[DURATION_SIZE], u64 ns, u64 whole_ns)
{
	double percent = percent_of(ns, whole_ns);

	if (ns && percent < 0.05)
		snprintf(out, DURATION_SIZE, "<0.1");
	else
		snprintf(out, DURATION_SIZE, "%.*f", ns && percent < 999.95, percent);
}

char *phrase_figure(char out[DURATION_SIZE], enum column_style style, u64 number, u64 whole_ns)
{
	if (style == COLUMN_ID)
		snprintf(out, DURATION_SIZE, "%llu", number);
	else if (style == COLUMN_COUNT)
		format_count(out, number);
	else if (style == COLUMN_RATE)
		rate_format(out, number);
	else if (style == COLUMN_BYTES)
		bytes_format(out, number);
	else if (style == COLUMN_PERCENT)
		format_percent(out, number, whole_ns);
	else
		duration_format(out, number);
	return out;
}

/*
 * A linear histogram's bounds are the user's own, so they are shown exactly if that is short
 * enough. Its last bound is the longest call, which seldom is.
 */
char *phrase_bound(char out[DURATION_SIZE], u64 ns, bool powers)
{
	return powers || !ns || strlen(duration_exact(out, ns)) > LONGEST_EXACT ?
		       duration_format(out, ns) :
		       out;
}

char *phrase_target(char out[PHRASE_SIZE], const struct record *run)
{
	command_line_keep_start(out, PHRASE_SIZE - 16, record_text(run, F_target), TARGET_WIDTH);
	return out;
}

char *phrase_compared_run(char out[PHRASE_SIZE], const struct record *run)
{
	char timeframe[DURATION_SIZE], time[DATE_SIZE];
	bool is_folder = record_number(run, F_runs) > 1;
	u64 parts = record_number(run, is_folder ? F_runs : F_intervals);

	return text_format(out, PHRASE_SIZE, "%s, %s in %llu %s%s from %s",
			   record_text(run, F_file),
			   duration_format(timeframe, record_number(run, F_span_ns)), parts,
			   is_folder ? "run" : "interval", plural(parts, "s"),
			   phrase_time(time, "%Y-%m-%d %H:%M:%S %Z", run->time));
}
