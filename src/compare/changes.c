// SPDX-License-Identifier: MIT
#include "compare/changes.h"

#include <math.h>

#include "util/duration.h"
#include "util/text.h"

#define FALSE_ALARMS 0.02 /* the chance that like runs show any change, shared among the figures \
			   */
#define LEAST_CHANGE \
	0.02	       /* less than this part of a figure is noise, however steady the figure is */
#define IDLE_PARTS 100 /* idle time weighs this much less */
#define TAIL_PARTS 100 /* a P99 stands for so small a part of the calls */

static bool has_view(const struct compared_run *run, const char *view)
{
	return text_lists(run->views, view, strlen(view));
}

/* Whether a run with no record of a figure had none of it, and did not just leave it unmeasured. */
static bool measures(const struct compared_run *run, const struct rule *rule)
{
	u64 bit = 1ULL << (rule - compare_rules);

	return run->measured & bit || (!(run->unmeasured & bit) && has_view(run, rule->subject));
}

static bool is_compared(const struct figures *figures, const struct figure *figure, size_t names)
{
	const struct compared_run *runs = figures->runs;
	const struct rule *rule = figure->rule;

	if (!measures(&runs[BEFORE], rule) || !measures(&runs[AFTER], rule) ||
	    !(figure->sides[BEFORE].sum + figure->sides[AFTER].sum))
		return false;
	if (rule->flags & RULE_STAND_IN && has_view(&runs[BEFORE], "budget") &&
	    has_view(&runs[AFTER], "budget"))
		return false;
	return names > 1 || !(rule->flags & RULE_BY_PROCESS) ||
	       strcmp(figure->name, WHOLE_TARGET) != 0;
}

static double per_second(double sum, const struct compared_run *run)
{
	return run->span_ns ? sum * NS_PER_S / (double)run->span_ns : NAN;
}

static double value_of(const struct figure *figure, enum side side, const struct compared_run *run)
{
	const struct figure_side *own = &figure->sides[side];

	if (figure->rule->flags & RULE_PER_CALL)
		return own->calls ? own->sum / own->calls : NAN;
	return own->present || !(figure->rule->flags & RULE_CHOSEN) ? per_second(own->sum, run) :
								      NAN;
}

static double weight_of(const struct figures *figures, const struct change *change)
{
	const struct figure_side *sides = change->figure->sides;
	const struct rule *rule = change->figure->rule;
	double difference = fabs(change->values[AFTER] - change->values[BEFORE]);

	if (rule->flags & RULE_PER_CALL)
		return difference *
		       fmin(per_second(sides[BEFORE].calls, &figures->runs[BEFORE]),
			    per_second(sides[AFTER].calls, &figures->runs[AFTER])) /
		       (strcmp(rule->field, "p99_ns") ? 1 : TAIL_PARTS);
	if (rule->weighed_by)
		return difference * (sides[BEFORE].weighing_ns + sides[AFTER].weighing_ns) /
		       (sides[BEFORE].sum + sides[AFTER].sum);
	return difference * (double)max_u64(rule->each_ns, 1);
}

/* The test must point the way that the totals do: a run's P99 is not the mean of its intervals'. */
static double chance_of(const struct figures *figures, const struct change *change)
{
	const struct figure *figure = change->figure;
	double difference = change->values[AFTER] - change->values[BEFORE], chance, rise;
	struct series series[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		const struct figure_side *own = &figure->sides[side];

		if (isnan(change->values[side]) || (own->sum && !own->series))
			return NAN;
		if (own->series)
			series[side] = *own->series;
		if (!(figure->rule->flags & RULE_PER_CALL))
			memcpy(series[side].weights, figures->runs[side].spans,
			       sizeof(series[side].weights));
	}
	chance = series_chance(&series[BEFORE], &series[AFTER], &rise);
	return isnan(chance) || rise * difference > 0 ? chance : 1;
}

static void measure(const struct figures *figures, struct change *change)
{
	bool idle = figure_is_idle(figures, change->figure);
	double weight;

	for (enum side side = 0; side < SIDES; side++)
		change->values[side] = value_of(change->figure, side, &figures->runs[side]);
	weight = weight_of(figures, change) / (idle ? IDLE_PARTS : 1);
	change->weight_ns = isnan(weight) ? 0 : (u64)fmin(weight, 0x1p62);
	change->can_be_worse = change->figure->rule->flags & RULE_BAD && !idle;
	change->chance = chance_of(figures, change);
}

/* How many names processes have in the two runs. With one, their sum says nothing new. */
static size_t count_names(const struct figures *figures)
{
	const struct figure *figure;
	const char *first = NULL;

	vec_for_each(figure, &figures->all) {
		if (!(figure->rule->flags & RULE_BY_PROCESS) || !strcmp(figure->name, WHOLE_TARGET))
			continue;
		if (first && strcmp(first, figure->name) != 0)
			return 2;
		first = figure->name;
	}
	return 1;
}

int changes_judge(const struct figures *figures, struct vec *changes)
{
	size_t names = count_names(figures), judged = 0;
	const struct figure *figure;
	struct change *change;

	vec_for_each(figure, &figures->all) {
		if (!is_compared(figures, figure, names))
			continue;
		change = vec_push_new(changes, sizeof(*change));
		if (!change)
			return -ENOMEM;
		change->figure = figure;
		measure(figures, change);
		judged += !isnan(change->chance);
	}
	vec_for_each(change, changes) {
		const double *values = change->values;
		bool large = fabs(values[AFTER] - values[BEFORE]) >= LEAST_CHANGE * values[BEFORE];

		if (!isnan(change->chance))
			change->verdict = large && change->chance * (double)judged < FALSE_ALARMS ?
						  VERDICT_SIGNIFICANT :
						  VERDICT_NOISE;
	}
	vec_sort_by(changes, struct change, weight_ns, vec_descending);
	return 0;
}
