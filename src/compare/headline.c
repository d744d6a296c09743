// SPDX-License-Identifier: MIT
#include "compare/headline.h"

#include <math.h>

#include "records/labels.h"
#include "util/text.h"

#define NAME_LENGTH 60
#define MOST_RISE_IF_BETTER 1.1 /* of the latency or the wall time, even if that may be noise */

static void say_value(FILE *text, const struct change *change, enum side side)
{
	const struct compare_rule *rule = change->figure->rule;
	double value = change->values[side];
	char figure[DURATION_SIZE];

	if (text_ends(field_names[rule->field], "_ns"))
		fprintf(text, "%s%s", duration_format(figure, (u64)fmin(round(value), 0x1p63)),
			rule->flags & RULE_PER_CALL ? "" : "/s");
	else
		fputs(rate_format(figure, (u64)fmin(value * RATE_UNIT, 0x1p63)), text);
}

/* "rose from 2.00ms to 3.00ms", or for what is not significant "was 2.00ms and then 2.10ms". */
static void say_change(FILE *text, const char *before, const struct change *change)
{
	bool moved = change && change->verdict == VERDICT_SIGNIFICANT;

	if (!change || isnan(change->values[BEFORE] + change->values[AFTER]))
		return;
	fprintf(text, "%s %s ", before,
		!moved					       ? "was" :
		change->values[AFTER] > change->values[BEFORE] ? "rose from" :
								 "fell from");
	say_value(text, change, BEFORE);
	fputs(moved ? " to " : " and then ", text);
	say_value(text, change, AFTER);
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
	if (has_direction(deciding) && deciding->values[AFTER] > deciding->values[BEFORE])
		return "Worse.";
	if (has_direction(deciding) &&
	    !(leading && leading->values[AFTER] > leading->values[BEFORE] * MOST_RISE_IF_BETTER))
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
	fputc('.', text);
}

char *headline_of(const struct vec *changes)
{
	const struct change *latency = change_of_whole(changes, T_request, F_mean_ns);
	const struct change *wall = change_of_whole(changes, T_command, F_wall_ns), *deciding;
	char *headline = NULL;
	size_t size = 0;
	FILE *text = open_memstream(&headline, &size);

	if (!text)
		return NULL;
	if (latency && isnan(latency->values[BEFORE] + latency->values[AFTER]))
		latency = NULL;
	deciding = deciding_change(changes, latency ? latency : wall);
	fputs(outcome_of(changes, latency ? latency : wall, deciding), text);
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
	if (deciding && deciding != latency)
		say_other_change(text, deciding, latency);
	if (latency && latency->follows_speed)
		fputs(" The CPU's speed seems to have changed too, which can explain that: compare folders of several runs.",
		      text);
	return text_close(text, &headline);
}
