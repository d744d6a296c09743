// SPDX-License-Identifier: MIT
#include "compare/changes.h"

#include <math.h>

#include "compare/speed.h"
#include "util/duration.h"

#define IDLE_PARTS 100 /* idle time weighs this much less */
#define TAIL_PARTS 100 /* a P99 stands for one call in this many */

/* Whether a run with no record of a figure had none of it, and did not just leave it unmeasured. */
static bool measures(const struct compared_run *run, const struct figure *figure)
{
	return run->measured[figure->subject] & figure->rule_bit ||
	       (!(run->unmeasured[figure->subject] & figure->rule_bit) &&
		record_lists(&run->start, F_views, type_names[figure->subject]));
}

static bool is_compared(const struct figures *figures, const struct figure *figure,
			const bool several_names[TYPE_IDS])
{
	const struct compared_run *runs = figures->runs;
	const struct compare_rule *rule = figure->rule;

	if (!measures(&runs[BEFORE], figure) || !measures(&runs[AFTER], figure) ||
	    !(figure->sides[BEFORE].sum + figure->sides[AFTER].sum))
		return false;
	if (rule->flags & RULE_STAND_IN && record_lists(&runs[BEFORE].start, F_views, "budget") &&
	    record_lists(&runs[AFTER].start, F_views, "budget"))
		return false;
	return several_names[figure->subject] || !(rule->flags & RULE_BY_PROCESS) ||
	       strcmp(figure->name, WHOLE_TARGET) != 0;
}

double per_second(double sum, const struct compared_run *run)
{
	return run->timeframe_ns ? sum * NS_PER_S / (double)run->timeframe_ns : NAN;
}

static double figure_value(const struct figure *figure, enum side side,
			   const struct compared_run *run)
{
	const struct figure_side *own = &figure->sides[side];

	if (figure->rule->flags & RULE_PER_CALL)
		return own->calls ? own->sum / own->calls : NAN;
	return own->present || !(figure->rule->flags & RULE_CHOSEN) ? per_second(own->sum, run) :
								      NAN;
}

static double calls_per_second(const struct figures *figures, const struct figure *figure)
{
	return fmin(per_second(figure->sides[BEFORE].calls, &figures->runs[BEFORE]),
		    per_second(figure->sides[AFTER].calls, &figures->runs[AFTER]));
}

double figure_weight(const struct figures *figures, const struct figure *figure, double difference)
{
	const struct figure_side *sides = figure->sides;
	const struct compare_rule *rule = figure->rule;

	if (rule->flags & RULE_PER_CALL)
		return difference * calls_per_second(figures, figure) /
		       (rule->field == F_p99_ns ? TAIL_PARTS : 1);
	if (rule->weighed_by)
		return difference * (sides[BEFORE].weighing_ns + sides[AFTER].weighing_ns) /
		       (sides[BEFORE].sum + sides[AFTER].sum);
	return difference * (double)max_u64(rule->each_ns, 1);
}

static void contrast_at_equal_speed(const struct figures *figures, struct change *change)
{
	const struct figure *figure = change->figure;
	struct series series[SIDES] = { 0 };
	struct speed_effect speed;
	bool is_sampled = true;

	for (enum side side = 0; side < SIDES; side++) {
		const struct figure_side *own = &figure->sides[side];

		is_sampled &= !isnan(change->values[side]) && (own->series || !own->sum);
		if (own->series)
			series[side] = *own->series;
		if (!(figure->rule->flags & RULE_PER_CALL))
			memcpy(series[side].weights, figures->runs[side].lengths.weights,
			       sizeof(series[side].weights));
	}
	speed = speed_take_out(figures, figure, series);
	change->scaled = change->values[AFTER] / speed.factor;
	change->doubt = speed.doubt;
	if (is_sampled)
		change->contrast = (samples_are_runs(figures) ?
					    series_contrast_runs :
					    series_contrast)(&series[BEFORE], &series[AFTER]);
}

static void measure(const struct figures *figures, struct change *change)
{
	bool idle = figure_is_idle(figures, change->figure);
	double weight;

	for (enum side side = 0; side < SIDES; side++)
		change->values[side] = figure_value(change->figure, side, &figures->runs[side]);
	contrast_at_equal_speed(figures, change);
	weight = figure_weight(figures, change->figure, fabs(change_rise(change))) /
		 (idle ? IDLE_PARTS : 1);
	change->weight_ns = isnan(weight) ? 0 : (u64)fmin(weight, 0x1p62);
	change->can_be_worse = change->figure->rule->flags & RULE_BAD && !idle;
}

/* If the figures of a subject all have one name, their sum says nothing new. */
static void find_several_names(const struct figures *figures, bool several[TYPE_IDS])
{
	const char *first[TYPE_IDS] = { 0 };
	const struct figure *figure;

	vec_for_each(figure, &figures->all) {
		if (!(figure->rule->flags & RULE_BY_PROCESS) || !strcmp(figure->name, WHOLE_TARGET))
			continue;
		several[figure->subject] |=
			first[figure->subject] && strcmp(first[figure->subject], figure->name) != 0;
		first[figure->subject] = figure->name;
	}
}

const struct change *change_of_whole(const struct vec *changes, enum type_id subject,
				     enum field_id field)
{
	const struct change *change, *found = NULL;

	vec_for_each(change, changes)
		if (change->figure->subject == subject && change->figure->rule->field == field &&
		    (!found || !strcmp(change->figure->name, WHOLE_TARGET)))
			found = change;
	return found;
}

bool changes_lack_requests(const struct vec *changes)
{
	const struct change *requests = change_of_whole(changes, T_request, F_count);

	return requests && requests->values[BEFORE] > 0 && requests->values[AFTER] == 0;
}

int changes_measure(const struct figures *figures, struct vec *changes)
{
	bool several_names[TYPE_IDS] = { false };
	const struct figure *figure;
	struct change *change;

	find_several_names(figures, several_names);
	vec_for_each(figure, &figures->all) {
		if (!is_compared(figures, figure, several_names))
			continue;
		change = vec_push_new(changes, sizeof(*change));
		if (!change)
			return -ENOMEM;
		change->figure = figure;
		measure(figures, change);
	}
	vec_sort_by(changes, struct change, weight_ns, vec_descending);
	return 0;
}
