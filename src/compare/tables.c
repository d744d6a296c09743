// SPDX-License-Identifier: MIT
#include "compare/tables.h"

#include <math.h>

#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"
#include "views/names.h"

#define NAME_WIDTH 30
#define LARGEST_PERCENT 999.5 /* past this, a change is shown as a factor */

static bool figure_is(const struct record *record, const char *field)
{
	return !strcmp(record_text(record, "figure"), field);
}

static bool subject_is(const struct record *record, const char *subjects)
{
	const char *subject = record_text(record, "subject");

	return text_lists(subjects, subject, strlen(subject));
}

static void name_note(const struct record *record, char out[NOTE_SIZE])
{
	const char *name = record_text(record, "name"), *last = strstr(name, " -> ");

	if (subject_is(record, "chain"))
		snprintf(out, NOTE_SIZE, "chain");
	else if (subject_is(record, "stage") && last)
		shorten_step(stpcpy(out, "to "), NAME_WIDTH - strlen("to "), last + strlen(" -> "));
	else
		shorten_function(out, NAME_WIDTH, name);
}

static void figure_note(const struct record *record, char out[NOTE_SIZE])
{
	const char *field = record_text(record, "figure");

	if (subject_is(record, "blame stack"))
		field = subject_is(record, "blame") ? "held CPU" : "self";
	if (figure_is(record, "minor_faults") || figure_is(record, "major_faults"))
		snprintf(out, NOTE_SIZE, "%.3sflt", field);
	else
		snprintf(out, NOTE_SIZE, "%.*s", (int)strcspn(field, "_"), field);
}

static void value_note(const struct record *record, const char *side, char out[NOTE_SIZE])
{
	double value = value_as_real(record_get(record, side));
	char figure[DURATION_SIZE];

	if (text_ends(record_text(record, "figure"), "_ns"))
		duration_format(figure, (u64)fmin(round(value), 0x1p63));
	else if (value >= 1e6)
		snprintf(figure, sizeof(figure), "%.3gM", value / 1e6);
	else
		snprintf(figure, sizeof(figure), "%.*f",
			 value >= 99.5 || !value ? 0 :
			 value >= 9.95		 ? 1 :
						   2,
			 value);
	if (record_has(record, side))
		snprintf(out, NOTE_SIZE, "%s%s", figure,
			 strcmp(record_text(record, "per"), "call") ? "/s" : "");
	else
		snprintf(out, NOTE_SIZE, "-");
}

static void before_note(const struct record *record, char out[NOTE_SIZE])
{
	value_note(record, "before", out);
}

static void after_note(const struct record *record, char out[NOTE_SIZE])
{
	value_note(record, "after", out);
}

static void change_note(const struct record *record, char out[NOTE_SIZE])
{
	double before = value_as_real(record_get(record, "before"));
	double factor = before ? value_as_real(record_get(record, "after")) / before : 0;

	if (!record_has(record, "before") || !record_has(record, "after"))
		snprintf(out, NOTE_SIZE, "-");
	else if (!before)
		snprintf(out, NOTE_SIZE, "new");
	else if (100 * (factor - 1) < LARGEST_PERCENT)
		snprintf(out, NOTE_SIZE, "%+.0f%%", 100 * (factor - 1));
	else
		snprintf(out, NOTE_SIZE, "%.0fx", fmin(factor, 99999));
}

static void verdict_note(const struct record *record, char out[NOTE_SIZE])
{
	snprintf(out, NOTE_SIZE, "%s",
		 !record_has(record, "significant")    ? "-" :
		 !record_number(record, "significant") ? "noise" :
		 !record_has(record, "worse")	       ? "changed" :
		 record_number(record, "worse")	       ? "worse" :
							 "better");
}

// clang-format off
#define CHANGES(name, heading, ...) { \
	.type = (name), .title = (heading), .rank_by = { "weight_ns" }, \
	.columns = { \
		{ "NAME", "name", COLUMN_NAME, name_note }, { "FIGURE", NULL, COLUMN_NOTE, figure_note }, \
		{ "BEFORE", NULL, COLUMN_FIGURE, before_note }, { "AFTER", NULL, COLUMN_FIGURE, after_note }, \
		{ "CHANGE", NULL, COLUMN_FIGURE, change_note }, { "VERDICT", NULL, COLUMN_NOTE, verdict_note }, \
	}, __VA_ARGS__ \
}

/* Past the first two, a table's type is the list of the subjects that it has. */
const struct layout comparison_layouts[] = {
	{
		.type = "verdict", .scope = SCOPE_TOTAL, .whole = true, .leads = true,
		.columns = { { "", "text", COLUMN_PROSE } },
	},
	CHANGES("significant", "More than noise, largest first", .leads = true),
	CHANGES("budget cpu sleep", "The budget"),
	CHANGES("blame", "Who held the CPU"),
	CHANGES("syscall", "System calls"),
	CHANGES("func", "Functions"),
	CHANGES("chain stage", "Stages"),
	CHANGES("count", "Counts"),
	CHANGES("stack", "The profile, which has no intervals to judge by"),
};
// clang-format on

static void put_in(const struct presenter_context *context, const char *table,
		   const struct record *record)
{
	struct record_type type = *record->type;
	struct record row = *record;

	type.name = table;
	row.type = &type;
	context->sink->put(context->sink, &row);
}

static void tell_verdict(const struct presenter_context *context, const struct record *comparison)
{
	u64 judged = record_number(comparison, "judged");
	u64 significant = record_number(comparison, "significant");

	if (!judged)
		put_remark(context, "verdict", SCOPE_TOTAL,
			   "There is too little data to tell a change from noise.");
	else if (!significant)
		put_remark(
			context, "verdict", SCOPE_TOTAL,
			"None of the %llu figures that could be judged changed by more than noise.",
			judged);
	else
		put_remark(
			context, "verdict", SCOPE_TOTAL,
			"%llu of the %llu figures that could be judged changed by more than noise.",
			significant, judged);
	if (significant)
		put_remark(
			context, "verdict", SCOPE_TOTAL,
			"A time for each second (/s) is better or worse only if the load was the same.");
}

int comparison_present(const struct presenter_context *context, const struct record *record)
{
	if (record_is(record, "comparison"))
		tell_verdict(context, record);
	if (!record_is(record, "change"))
		return 0;
	if (record_number(record, "significant"))
		put_in(context, "significant", record);
	for (size_t i = 0; i < ARRAY_SIZE(comparison_layouts); i++)
		if (subject_is(record, comparison_layouts[i].type))
			put_in(context, comparison_layouts[i].type, record);
	return 0;
}
