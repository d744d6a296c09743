// SPDX-License-Identifier: MIT
#include "compare/records.h"

#include <math.h>

#include "compare/headline.h"
#include "compare/tables.h"
#include "util/text.h"

#define WARNING_SIZE 512

static const struct field run_fields[] = {
	{ F_side, FIELD_TEXT },	     { F_file, FIELD_TEXT },	    { F_target, FIELD_TEXT },
	{ F_host, FIELD_TEXT },	     { F_kernel, FIELD_TEXT },	    { F_backend, FIELD_TEXT },
	{ F_span_ns, FIELD_NUMBER }, { F_intervals, FIELD_NUMBER }, { F_runs, FIELD_NUMBER },
};

static const struct field warning_fields[] = { { F_text, FIELD_TEXT } };

static const struct field change_fields[] = {
	{ F_subject, FIELD_TEXT }, { F_name, FIELD_TEXT },  { F_figure, FIELD_TEXT },
	{ F_before, FIELD_REAL },  { F_after, FIELD_REAL }, { F_significant, FIELD_FLAG },
	{ F_per, FIELD_TEXT },	   { F_worse, FIELD_FLAG }, { F_weight_ns, FIELD_NUMBER },
	{ F_scaled, FIELD_REAL },
};

static const struct field comparison_fields[] = {
	{ F_figures, FIELD_NUMBER }, { F_judged, FIELD_NUMBER }, { F_significant, FIELD_NUMBER },
	{ F_text, FIELD_TEXT },	     { F_scaled, FIELD_NUMBER },
};

static const struct record_type run_type = RECORD_TYPE(T_run, run_fields);
static const struct record_type warning_type = RECORD_TYPE(T_warning, warning_fields);
static const struct record_type change_type = RECORD_TYPE(T_change, change_fields);
static const struct record_type comparison_type = RECORD_TYPE(T_comparison, comparison_fields);

static const char *const side_names[SIDES] = { "before", "after" };

static void put_run(const struct compared_run *run, enum side side, const char *file,
		    struct sink *sink)
{
	struct record record = record_as(&run_type, &run->start);

	/* What an older run does not say is null. */
	for (size_t i = 0; i < run_type.field_count; i++)
		record.values[i] = value_text(record.values[i].text);
	record.time = run->start.time;
	record_set(&record, F_side, side_names[side]);
	record_set(&record, F_file, file);
	record_set(&record, F_span_ns, run->timeframe_ns);
	record_set(&record, F_intervals, run->intervals);
	record_set(&record, F_runs, run->files);
	sink_put(sink, &record);
}

PRINTF_LIKE(2, 3) static void warn(struct sink *sink, const char *format, ...)
{
	char text[WARNING_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	sink_put(sink, &(struct record){ &warning_type, .values = { value_text(text) } });
	notice("%s", text);
}

static void warn_if_unlike(struct sink *sink, const struct compared_run runs[SIDES],
			   enum field_id field, const char *what)
{
	const char *before = record_get(&runs[BEFORE].start, field)->text;
	const char *after = record_get(&runs[AFTER].start, field)->text;

	if (before && after && strcmp(before, after) != 0)
		warn(sink, "the runs differ in their %s: %s before, and %s after", what, before,
		     after);
}

static void warn_of_views(struct sink *sink, const struct compared_run runs[SIDES], enum side side)
{
	const struct value *views = record_get(&runs[side].start, F_views);
	char own[WARNING_SIZE] = "";

	for (size_t i = 0, used = 0; i < views->number; i++, used = strlen(own))
		if (!record_lists(&runs[!side].start, F_views, views->texts[i]))
			snprintf(own + used, sizeof(own) - used, "%s%s", used ? ", " : "",
				 views->texts[i]);
	if (*own)
		warn(sink,
		     "the runs differ in their views, and so in their overhead: only the run %s has %s",
		     side_names[side], own);
}

static void put_warnings(const struct figures *figures, const char *const files[SIDES],
			 struct sink *sink)
{
	const struct compared_run *runs = figures->runs;

	warn_if_unlike(sink, runs, F_host, "host");
	warn_if_unlike(sink, runs, F_kernel, "kernel");
	warn_if_unlike(sink, runs, F_backend, "back end");
	for (enum side side = 0; side < SIDES; side++) {
		warn_of_views(sink, runs, side);
		if (!samples_are_runs(figures) && runs[side].intervals < LEAST_BATCHES)
			warn(sink,
			     "%s is too short to judge, with %llu of the %d intervals needed; save a longer run, with a shorter -i and without --summary",
			     files[side], runs[side].intervals, LEAST_BATCHES);
		if (runs[side].lossy)
			warn(sink, "%s lost some data; its replay says what", files[side]);
	}
	if (figures->overflowed)
		warn(sink, "the runs have too many figures; some are left out, or are not judged");
}

static struct value value_unless_nan(double number)
{
	return isnan(number) ? value_null() : value_real(number);
}

static void put_change(const struct change *change, struct sink *sink)
{
	const struct compare_rule *rule = change->figure->rule;
	const double *values = change->values;
	struct record record = { &change_type };

	record_set(&record, F_subject, type_names[change->figure->subject]);
	record_set(&record, F_name, change->figure->name);
	record_set(&record, F_figure, field_names[rule->field]);
	record_set(&record, F_before, value_unless_nan(values[BEFORE]));
	record_set(&record, F_after, value_unless_nan(values[AFTER]));
	record_set(
		&record, F_significant,
		value_if(change->verdict != VERDICT_NONE, change->verdict == VERDICT_SIGNIFICANT));
	record_set(&record, F_per,
		   change->figure->subject == T_command ? "run" :
		   rule->flags & RULE_PER_CALL		? "call" :
							  "second");
	record_set(&record, F_worse,
		   value_if(change->can_be_worse && !isnan(values[AFTER] - values[BEFORE]),
			    change_rise(change) > 0));
	record_set(&record, F_weight_ns, change->weight_ns);
	record_set(&record, F_scaled, value_unless_nan(change->scaled));
	sink_put(sink, &record);
}

int comparison_put(const struct figures *figures, const struct vec *changes,
		   const char *const files[SIDES], struct sink *sink)
{
	u64 judged = 0, significant = 0, scaled = 0;
	char *headline = headline_of(changes);
	const struct change *change;

	if (!headline)
		return -ENOMEM;
	for (enum side side = 0; side < SIDES; side++)
		put_run(&figures->runs[side], side, files[side], sink);
	put_warnings(figures, files, sink);
	vec_for_each(change, changes) {
		put_change(change, sink);
		judged += change->verdict != VERDICT_NONE;
		significant += change->verdict == VERDICT_SIGNIFICANT;
		scaled += scaling_shows(change->values[AFTER], change->scaled);
	}
	sink_put(sink,
		 &(struct record){ &comparison_type,
				   .values = { value_number(changes->count), value_number(judged),
					       value_number(significant), value_text(headline),
					       value_number(scaled) } });
	free(headline);
	return 0;
}

const struct view *comparison_view(const struct view *const *views)
{
	static struct view view = {
		.name = "comparison",
		.types = { &change_type, &run_type, &warning_type, &comparison_type },
		.presenter = { .put = comparison_present },
	};

	view.layouts = comparison_layouts(views);
	return &view;
}
