// SPDX-License-Identifier: MIT
#include "compare/changes.h"

#include <math.h>

#include "util/duration.h"

/* The chance that two runs of the same load show any change. The figures share it. */
#define FALSE_ALARMS 0.02
#define LEAST_CHANGE 0.02 /* less than this part of a figure is noise, however steady it is */
#define IDLE_PARTS 100	  /* idle time weighs this much less */
#define TAIL_PARTS 100	  /* a P99 stands for one call in this many */

/* Whether a run with no record of a figure had none of it, and did not just leave it unmeasured. */
static bool measures(const struct compared_run *run, const struct figure *figure)
{
	return run->measured[figure->subject] & figure->rule_bit ||
	       (!(run->unmeasured[figure->subject] & figure->rule_bit) &&
		record_lists(&run->start, F_views, type_names[figure->subject]));
}

static bool is_compared(const struct figures *figures, const struct figure *figure,
			bool several_names)
{
	const struct compared_run *runs = figures->runs;
	const struct compare_rule *rule = figure->rule;

	if (!measures(&runs[BEFORE], figure) || !measures(&runs[AFTER], figure) ||
	    !(figure->sides[BEFORE].sum + figure->sides[AFTER].sum))
		return false;
	if (rule->flags & RULE_STAND_IN && record_lists(&runs[BEFORE].start, F_views, "budget") &&
	    record_lists(&runs[AFTER].start, F_views, "budget"))
		return false;
	return several_names || !(rule->flags & RULE_BY_PROCESS) ||
	       strcmp(figure->name, WHOLE_TARGET) != 0;
}

static double per_second(double sum, const struct compared_run *run)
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

static double weight_of(const struct figures *figures, const struct change *change)
{
	const struct figure_side *sides = change->figure->sides;
	const struct compare_rule *rule = change->figure->rule;
	double difference = fabs(change->values[AFTER] - change->values[BEFORE]);

	if (rule->flags & RULE_PER_CALL)
		return difference *
		       fmin(per_second(sides[BEFORE].calls, &figures->runs[BEFORE]),
			    per_second(sides[AFTER].calls, &figures->runs[AFTER])) /
		       (rule->field == F_p99_ns ? TAIL_PARTS : 1);
	if (rule->weighed_by)
		return difference * (sides[BEFORE].weighing_ns + sides[AFTER].weighing_ns) /
		       (sides[BEFORE].sum + sides[AFTER].sum);
	return difference * (double)max_u64(rule->each_ns, 1);
}

static struct contrast contrast_of(const struct figures *figures, const struct change *change)
{
	const struct figure *figure = change->figure;
	struct series series[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		const struct figure_side *own = &figure->sides[side];

		if (isnan(change->values[side]) || (own->sum && !own->series))
			return (struct contrast){ .known = false };
		if (own->series)
			series[side] = *own->series;
		if (!(figure->rule->flags & RULE_PER_CALL))
			memcpy(series[side].weights, figures->runs[side].lengths.weights,
			       sizeof(series[side].weights));
	}
	return series_contrast(&series[BEFORE], &series[AFTER]);
}

static void measure(const struct figures *figures, struct change *change)
{
	bool idle = figure_is_idle(figures, change->figure);
	double weight;

	for (enum side side = 0; side < SIDES; side++)
		change->values[side] = figure_value(change->figure, side, &figures->runs[side]);
	weight = weight_of(figures, change) / (idle ? IDLE_PARTS : 1);
	change->weight_ns = isnan(weight) ? 0 : (u64)fmin(weight, 0x1p62);
	change->can_be_worse = change->figure->rule->flags & RULE_BAD && !idle;
	change->contrast = contrast_of(figures, change);
}

/* If the processes of the two runs all have one name, their sum says nothing new. */
static bool has_several_names(const struct figures *figures)
{
	const struct figure *figure;
	const char *first = NULL;

	vec_for_each(figure, &figures->all) {
		if (!(figure->rule->flags & RULE_BY_PROCESS) || !strcmp(figure->name, WHOLE_TARGET))
			continue;
		if (first && strcmp(first, figure->name) != 0)
			return true;
		first = figure->name;
	}
	return false;
}

/*
 * One figure's correlation is a rough estimate, and false alarms come where it happens to be low.
 * So no figure is taken to be less correlated than the figures are on average.
 */
static void give_verdicts(const struct vec *changes)
{
	double judged = 0, varying = 0, correlations = 0;
	struct change *change;

	vec_for_each(change, changes) {
		judged += change->contrast.known;
		varying += change->contrast.degrees > 0;
		correlations += change->contrast.correlation;
	}
	vec_for_each(change, changes) {
		double difference = change->values[AFTER] - change->values[BEFORE];

		if (!change->contrast.known)
			continue;
		change->verdict = VERDICT_NOISE;
		/* The two can disagree: a run's P99 is not the mean of its intervals'. */
		if (change->contrast.rise * difference > 0 &&
		    fabs(difference) >= LEAST_CHANGE * change->values[BEFORE] &&
		    contrast_chance(&change->contrast, correlations / fmax(varying, 1)) <
			    FALSE_ALARMS / judged)
			change->verdict = VERDICT_SIGNIFICANT;
	}
}

int changes_judge(const struct figures *figures, struct vec *changes)
{
	bool several_names = has_several_names(figures);
	const struct figure *figure;

	vec_for_each(figure, &figures->all) {
		struct change *change;

		if (!is_compared(figures, figure, several_names))
			continue;
		change = vec_push_new(changes, sizeof(*change));
		if (!change)
			return -ENOMEM;
		change->figure = figure;
		measure(figures, change);
	}
	give_verdicts(changes);
	vec_sort_by(changes, struct change, weight_ns, vec_descending);
	return 0;
}
