// SPDX-License-Identifier: MIT
#include "compare/tables.h"

#include <math.h>

#include "records/labels.h"
#include "util/duration.h"
#include "util/text.h"

#define NAME_WIDTH 30
#define LARGEST_PERCENT 999.5 /* past this, a change is shown as a factor */
#define FIRST_TABLE 2 /* the count and the significant changes come before the views' tables */

static struct layout layouts[FIRST_TABLE + MAX_VIEWS];
static const struct comparison *comparisons[TYPE_IDS];

const struct comparison *comparison_of(enum type_id type)
{
	return comparisons[type];
}

static const struct comparison *of_change(const struct record *change)
{
	return comparisons[type_named(record_text(change, F_subject))];
}

static void name_note(const struct record *record, char out[NOTE_SIZE])
{
	if (of_change(record)->shorten)
		of_change(record)->shorten(record_text(record, F_name), NAME_WIDTH, out);
	else
		shorten_function(out, NAME_WIDTH, record_text(record, F_name));
}

static void figure_note(const struct record *record, char out[NOTE_SIZE])
{
	const char *label = of_change(record)->figure_label;
	const char *figure = label ? label : record_text(record, F_figure);

	if (text_ends(figure, "_faults"))
		snprintf(out, NOTE_SIZE, "%.3sflt", figure);
	else
		snprintf(out, NOTE_SIZE, "%.*s", (int)strcspn(figure, "_"), figure);
}

static void value_note(const struct record *record, enum field_id side, char out[NOTE_SIZE])
{
	double value = value_as_real(record_get(record, side));
	char figure[DURATION_SIZE];

	if (text_ends(record_text(record, F_figure), "_ns"))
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
			 strcmp(record_text(record, F_per), "second") ? "" : "/s");
	else
		snprintf(out, NOTE_SIZE, "-");
}

static void before_note(const struct record *record, char out[NOTE_SIZE])
{
	value_note(record, F_before, out);
}

static void after_note(const struct record *record, char out[NOTE_SIZE])
{
	value_note(record, F_after, out);
}

static void change_note(const struct record *record, char out[NOTE_SIZE])
{
	double before = value_as_real(record_get(record, F_before));
	double after = value_as_real(record_get(record, F_after));
	double scaled = value_as_real(record_get(record, F_scaled));
	const char *mark = scaling_shows(after, scaled) ? "*" : "";
	double factor = before ? (*mark ? scaled : after) / before : 0;

	if (!record_has(record, F_before) || !record_has(record, F_after))
		snprintf(out, NOTE_SIZE, "-");
	else if (!before)
		snprintf(out, NOTE_SIZE, "new");
	else if (100 * (factor - 1) < LARGEST_PERCENT)
		snprintf(out, NOTE_SIZE, "%s%+.0f%%", mark, 100 * (factor - 1));
	else
		snprintf(out, NOTE_SIZE, "%s%.0fx", mark, fmin(factor, 99999));
}

static void verdict_note(const struct record *record, char out[NOTE_SIZE])
{
	snprintf(out, NOTE_SIZE, "%s",
		 !record_has(record, F_significant)    ? "-" :
		 !record_number(record, F_significant) ? "noise" :
		 !record_has(record, F_worse)	       ? "changed" :
		 record_number(record, F_worse)	       ? "worse" :
							 "better");
}

static struct layout layout_of(enum type_id id, const char *title, bool leads)
{
	return (struct layout){
		.type = id,
		.title = title,
		.leads = leads,
		.rank_by = { F_weight_ns },
		.columns = { { "NAME", F_name, COLUMN_NAME, name_note },
			     { "FIGURE", F_NONE, COLUMN_NOTE, figure_note },
			     { "BEFORE", F_NONE, COLUMN_FIGURE, before_note },
			     { "AFTER", F_NONE, COLUMN_FIGURE, after_note },
			     { "CHANGE", F_NONE, COLUMN_FIGURE, change_note },
			     { "VERDICT", F_NONE, COLUMN_NOTE, verdict_note } },
	};
}

const struct layout *comparison_layouts(const struct view *const *views)
{
	layouts[0] = (struct layout)REMARKS(.leads = true);
	layouts[1] = layout_of(T_row, "Changes that matter, largest first", true);
	for (; *views; views++) {
		for (const struct comparison *own = (*views)->comparisons; own && own->type;
		     own++) {
			comparisons[own->type] = own;
			if (own->title)
				layouts[FIRST_TABLE + own->table] =
					layout_of(own->type, own->title, false);
		}
	}
	return layouts;
}

static void put_in(const struct presenter_context *context, enum type_id table,
		   const struct record *record)
{
	struct record_type type = *record->type;
	struct record row = *record;

	type.id = table;
	row.type = &type;
	sink_put(context->sink, &row);
}

static void say_count(const struct presenter_context *context, const struct record *comparison)
{
	u64 judged = record_number(comparison, F_judged);
	u64 significant = record_number(comparison, F_significant);

	if (judged)
		put_remark(
			context,
			"%llu of the %llu figures that could be judged changed by enough to matter.",
			significant, judged);
	if (record_number(comparison, F_scaled))
		put_remark(context,
			   "A change with * is what remains at equal speed of the machine.");
}

int comparison_present(const struct presenter_context *context, const struct record *record)
{
	if (record_is(record, T_comparison))
		say_count(context, record);
	if (!record_is(record, T_change))
		return 0;
	if (record_number(record, F_significant))
		put_in(context, T_row, record);
	put_in(context, layouts[FIRST_TABLE + of_change(record)->table].type, record);
	return 0;
}
