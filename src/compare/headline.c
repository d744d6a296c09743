// SPDX-License-Identifier: MIT
#include "compare/headline.h"

#include <math.h>

#include "compare/tables.h"
#include "records/labels.h"
#include "util/text.h"

#define NAME_LENGTH 60
#define MOST_RISE_IF_BETTER 1.1 /* of the latency or the wall time, even if that may be noise */

static void say_value(FILE *text, const struct change *change, double value)
{
	const struct compare_rule *rule = change->figure->rule;
	char figure[DURATION_SIZE];

	if (text_ends(field_names[rule->field], "_ns"))
		fprintf(text, "%s%s", duration_format(figure, (u64)fmin(round(value), 0x1p63)),
			rule->flags & RULE_PER_CALL ? "" : "/s");
	else
		fputs(rate_format(figure, (u64)fmin(value * RATE_UNIT, 0x1p63)), text);
}

/*
 * "rose from 2.00ms to 3.00ms"; or "was 2.00ms and then 2.10ms" for a change that is not
 * significant, or that the machine's speed has mostly hidden.
 */
static void say_change(FILE *text, const char *before, const struct change *change)
{
	bool moved = change && change->verdict == VERDICT_SIGNIFICANT &&
		     (change->values[AFTER] - change->values[BEFORE]) / change_rise(change) > 0.5;

	if (!change || isnan(change->values[BEFORE] + change->values[AFTER]))
		return;
	fprintf(text, "%s %s ", before,
		!moved					       ? "was" :
		change->values[AFTER] > change->values[BEFORE] ? "rose from" :
								 "fell from");
	say_value(text, change, change->values[BEFORE]);
	fputs(moved ? " to " : " and then ", text);
	say_value(text, change, change->values[AFTER]);
}

static bool has_direction(const struct change *change)
{
	return change && change->verdict == VERDICT_SIGNIFICANT && change->can_be_worse;
}

/* The requests' latency or the command's wall time decides, and else the largest change does. */
static const struct change *deciding_change(const struct vec *changes, const struct change *leading)
{
	const struct change *change, *neutral = NULL;

	if (has_direction(leading))
		return leading;
	vec_for_each(change, changes) {
		if (has_direction(change))
			return change;
		if (!neutral && change->verdict == VERDICT_SIGNIFICANT)
			neutral = change;
	}
	return neutral;
}

static const char *outcome_of(const struct vec *changes, const struct change *leading,
			      const struct change *deciding)
{
	const struct change *change;

	if (changes_lack_requests(changes))
		return "The run after answered no request.";
	if (has_direction(deciding) && change_rise(deciding) > 0)
		return "Worse.";
	if (has_direction(deciding) &&
	    !(leading && leading->scaled > leading->values[BEFORE] * MOST_RISE_IF_BETTER))
		return "Better.";
	if (deciding)
		return "Neither better nor worse.";
	vec_for_each(change, changes)
		if (change->verdict != VERDICT_NONE)
			return "No change beyond noise.";
	return "There is too little data to tell a change from noise.";
}

/* Says a change, unless the sentence on the requests or the command has. */
static void say_other_change(FILE *text, const struct change *change, bool has_requests)
{
	const struct figure *figure = change->figure;
	enum field_id id = figure->rule->field;
	const char *field = field_names[id];
	char name[NAME_LENGTH + 1];

	if (figure->subject == T_command ||
	    (has_requests && figure->subject == T_request && (id == F_count || id == F_oncpu_ns)))
		return;
	if (figure->subject == T_request && id == F_sleep_ns)
		fputs(" Sleep in each request", text);
	else
		fprintf(text, " The %s %.*s of %s", type_names[figure->subject],
			(int)(strlen(field) - (text_ends(field, "_ns") ? strlen("_ns") : 0)), field,
			shorten_function(name, NAME_LENGTH, figure->name));
	say_change(text, "", change);
	if (scaling_shows(change->values[AFTER], change->scaled)) {
		fputs(", or ", text);
		say_value(text, change, change->scaled);
		fputs(" at equal speed", text);
	}
	fputc('.', text);
}

/* Says what the machine's speed did to the figure that is @named so. */
static void say_speed(FILE *text, const char *named, const struct change *change)
{
	if (change && scaling_shows(change->values[AFTER], change->scaled)) {
		fprintf(text, " The machine's speed changed: at equal speed, %s would have been ",
			named);
		say_value(text, change, change->scaled);
		fputs(" after.", text);
	}
	if (change && change->may_be_speed)
		fputs(" A change in the machine's speed can explain the difference: compare folders of several runs.",
		      text);
}

char *headline_of(const struct vec *changes)
{
	const struct change *latency = change_of_whole(changes, T_request, F_mean_ns);
	const struct change *wall = change_of_whole(changes, T_command, F_wall_ns), *leading,
			    *deciding;
	char *headline = NULL;
	size_t size = 0;
	FILE *text = open_memstream(&headline, &size);

	if (!text)
		return NULL;
	if (latency && isnan(latency->values[BEFORE] + latency->values[AFTER]))
		latency = NULL;
	leading = latency ? latency : wall;
	deciding = deciding_change(changes, leading);
	fputs(outcome_of(changes, leading, deciding), text);
	if (latency) {
		say_change(text, " Request latency", latency);
		say_change(text, ", throughput", change_of_whole(changes, T_request, F_count));
		say_change(text, ", and CPU time for each request",
			   change_of_whole(changes, T_request, F_oncpu_ns));
	} else {
		say_change(text, " The command's wall time", wall);
		say_change(text, ", and its CPU time",
			   change_of_whole(changes, T_command, F_oncpu_ns));
	}
	fputs(latency || wall ? "." : "", text);
	say_speed(text, latency ? "the latency" : "the wall time", leading);
	if (deciding && deciding != latency)
		say_other_change(text, deciding, latency);
	return text_close(text, &headline);
}
