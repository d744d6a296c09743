// SPDX-License-Identifier: MIT
#include "compare/significance.h"

#include <math.h>

#include "compare/tables.h"
#include "util/duration.h"
#include "util/text.h"

/* The chance that two sides with the same load show any change. */
#define FALSE_ALARMS 0.02

/*
 * One run can differ from the next in ways that none of its intervals shows, such as what the
 * caches hold. So between two single runs, less than this part of a figure is noise however steady
 * it is.
 */
#define LEAST_LATENCY_CHANGE 0.14
#define LEAST_CHANGE 0.25
#define LEAST_CHANGE_OF_RUNS 0.02

/* The spread of a floor that a run did reach, and of one that it was kept from. */
#define STEADY_FLOOR 0.03
#define UNSTEADY_FLOOR 0.05

#define LEAST_WANDERS 2.5
#define MOST_SPEED_DRIFT 2 /* a neighbour on the core can double the time that work takes */

/* A change matters if it stands for this part of the target's time, and for this much a second. */
#define LEAST_SHARE 0.1
#define LEAST_WEIGHT_NS (10 * NS_PER_MS)
#define LEAST_SAMPLED_NS (100 * NS_PER_MS)
#define LEAST_COMMAND_CHANGE_NS (100 * NS_PER_MS)

#define LONG_CALL 10 /* times the mean */
/* Five long calls against none pass this. Like runs seldom have any. */
#define LONG_CALL_ALARMS 0.05

/* What the verdicts on all figures share. */
struct standards {
	double scales[TYPE_IDS]; /* by subject: the time a second that a change is set against */
	double correlation;	 /* the figures' mean */
	/* How many figures share the false alarms: the others, and mean latencies. */
	double judged[2];
	double work;	 /* how many times as much work a second was done after, or NAN */
	double slowdown; /* the factor in the target's times that the CPU's speed explains */
};

static double lesser_value(const struct change *change)
{
	return fmin(change->values[BEFORE], change->values[AFTER]);
}

/* Requests and what the user chose to time are what a comparison is about. */
static bool is_mean_latency(const struct figure *figure)
{
	return figure->rule->field == F_mean_ns && comparison_of(figure->subject)->has_own_scale;
}

static double busy_per_second(const struct compared_run *run)
{
	return per_second((double)max_u64(budget_busy_ns(&run->budget) + run->budget.ns[ITEM_PEER],
					  run->oncpu_ns),
			  run);
}

static void find_scales(const struct figures *figures, const struct vec *changes,
			double scales[TYPE_IDS])
{
	double target_ns = fmin(busy_per_second(&figures->runs[BEFORE]),
				busy_per_second(&figures->runs[AFTER]));
	const struct change *change;

	vec_for_each(change, changes) {
		const struct figure *figure = change->figure;

		if (figure->rule->field != F_p99_ns &&
		    !(figure->rule->flags & RULE_DERIVED && figure->subject == T_request))
			scales[figure->subject] =
				fmax(scales[figure->subject],
				     figure_weight(figures, figure, lesser_value(change)));
	}
	target_ns = fmax(fmax(target_ns, scales[T_request]), LEAST_WEIGHT_NS / LEAST_SHARE);
	for (enum type_id subject = 0; subject < TYPE_IDS; subject++)
		if (!comparison_of(subject) || !comparison_of(subject)->has_own_scale)
			scales[subject] = target_ns;
}

/* Work is requests, or the command itself, or else calls of the function or chain with the most
 * time. */
static double find_work(const struct figures *figures, const struct vec *changes)
{
	const struct change *requests = change_of_whole(changes, T_request, F_count);
	const struct change *command = change_of_whole(changes, T_command, F_wall_ns), *change;
	const struct figure *most = NULL;

	if (requests && lesser_value(requests) > 0)
		return requests->values[AFTER] / requests->values[BEFORE];
	if (command)
		return command->values[BEFORE] / command->values[AFTER];
	vec_for_each(change, changes)
		if (is_mean_latency(change->figure) &&
		    (!most || change->figure->sides[BEFORE].sum > most->sides[BEFORE].sum))
			most = change->figure;
	return most ? per_second(most->sides[AFTER].calls, &figures->runs[AFTER]) /
			       per_second(most->sides[BEFORE].calls, &figures->runs[BEFORE]) :
		      NAN;
}

/* The part of the target's working time that a faster CPU would shorten. */
static double share_on_cpu(const struct compared_run *run)
{
	double ns =
		(double)(run->oncpu_ns +
			 budget_sum(&run->budget, ITEM_BIT(ITEM_WAIT) | ITEM_BIT(ITEM_THROTTLED)));

	return ns / fmax(fmax(ns, 1),
			 (double)max_u64(run->serving_ns,
					 budget_busy_ns(&run->budget) + run->budget.ns[ITEM_PEER]));
}

static double mean_interrupt_ns(const struct compared_run *run)
{
	return (double)run->hrtimer_ns / (double)run->hrtimer_count;
}

static struct floor floor_of(const struct change *change, enum side side)
{
	return series_floor(change->figure->sides[side].series);
}

/* Whether the requests of the @slower run never reached a floor, as those of the other did. */
static bool was_held_back(const struct change *latency, enum side slower)
{
	return latency && floor_of(latency, !slower).spread <= STEADY_FLOOR &&
	       floor_of(latency, slower).spread >= UNSTEADY_FLOOR &&
	       floor_of(latency, slower).ns > floor_of(latency, !slower).ns;
}

/*
 * The timer interrupt is the same code in both runs, and runs on the target's CPUs at the target's
 * times. So a request's CPU time has followed the CPU's speed as far as that has moved with it.
 * A neighbour on the core slows the interrupt far less than a loop, but shows in the floor.
 * Where runs are the samples, the speed is a part of their spread.
 */
static double find_slowdown(const struct figures *figures, const struct vec *changes)
{
	const struct compared_run *runs = figures->runs;
	const struct change *cpu = change_of_whole(changes, T_request, F_oncpu_ns);
	double request = cpu ? cpu->values[AFTER] / cpu->values[BEFORE] : NAN;
	double timer = mean_interrupt_ns(&runs[AFTER]) / mean_interrupt_ns(&runs[BEFORE]);
	double factor = request > 1 ? fmin(request, timer) : fmax(request, timer);

	if (samples_are_runs(figures) || !((request - 1) * (timer - 1) > 0))
		return 1;
	if (was_held_back(change_of_whole(changes, T_request, F_mean_ns), request > 1))
		factor = request;
	factor = fmax(fmin(factor, MOST_SPEED_DRIFT), 1.0 / MOST_SPEED_DRIFT);
	return 1 + (factor - 1) * share_on_cpu(&runs[BEFORE]);
}

/*
 * One figure's correlation is a rough estimate, and false alarms come where it happens to be low.
 * So no figure is taken to be less correlated than the figures are on average.
 */
static void set_standards(struct standards *standards, const struct figures *figures,
			  const struct vec *changes)
{
	const struct change *change;
	double varying = 0;

	find_scales(figures, changes, standards->scales);
	standards->work = find_work(figures, changes);
	standards->slowdown = find_slowdown(figures, changes);
	vec_for_each(change, changes) {
		double size = figure_weight(figures, change->figure,
					    fmax(change->values[BEFORE], change->values[AFTER]));

		/* A figure that is too small to matter cannot raise an alarm. */
		standards->judged[is_mean_latency(change->figure)] +=
			change->contrast.known &&
			size >= LEAST_SHARE * standards->scales[change->figure->subject];
		varying += change->contrast.degrees > 0;
		standards->correlation += change->contrast.correlation;
	}
	standards->correlation /= fmax(varying, 1);
}

static double least_change(const struct figures *figures, const struct figure *figure)
{
	return samples_are_runs(figures) ? LEAST_CHANGE_OF_RUNS :
	       is_mean_latency(figure)	 ? LEAST_LATENCY_CHANGE :
					   LEAST_CHANGE;
}

static bool matters(const struct figures *figures, const struct standards *standards,
		    const struct change *change)
{
	const struct figure *figure = change->figure;
	double least = least_change(figures, figure);
	/* Where the user has asked about the figure, it may be most of its scale. */
	double share =
		comparison_of(figure->subject)->has_own_scale ?
			fmin(LEAST_SHARE, least) / (figure->rule->field == F_p99_ns ? 2 : 1) :
			LEAST_SHARE;

	if (figure->rule->flags & RULE_SAMPLED && change->weight_ns < LEAST_SAMPLED_NS)
		return false;
	return fabs(change->values[AFTER] - change->values[BEFORE]) >=
		       least * lesser_value(change) &&
	       (double)change->weight_ns >= share * standards->scales[figure->subject];
}

/* A few long calls move a mean far, and make its intervals too uneven for a t-test. So they are
 * counted. */
static bool has_more_long_calls(const struct figures *figures, const struct change *change)
{
	enum side slower = change->values[AFTER] > change->values[BEFORE];
	const struct figure_side *more = &change->figure->sides[slower],
				 *fewer = &change->figure->sides[!slower];

	return !samples_are_runs(figures) && change->figure->rule->flags & RULE_PER_CALL &&
	       more->series && fewer->series &&
	       series_chance_of_long_calls(more->series, fewer->series,
					   more->calls / (more->calls + fewer->calls),
					   LONG_CALL * lesser_value(change)) < LONG_CALL_ALARMS;
}

/* Whether a mean latency has followed its floor, which no neighbour moves, at least half way. */
static bool has_new_floor(const struct figures *figures, const struct standards *standards,
			  const struct change *change)
{
	struct floor before = floor_of(change, BEFORE), after = floor_of(change, AFTER);
	double rise = after.ns - before.ns, lesser = fmin(before.ns, after.ns);

	return !samples_are_runs(figures) && is_mean_latency(change->figure) &&
	       before.spread <= STEADY_FLOOR && after.spread <= STEADY_FLOOR &&
	       fabs(rise) >= LEAST_LATENCY_CHANGE * lesser &&
	       (change->values[AFTER] - change->values[BEFORE]) / rise >= 0.5 &&
	       figure_weight(figures, change->figure, fabs(rise)) >=
		       LEAST_SHARE * standards->scales[change->figure->subject];
}

/* Whether the figure is a time that moved with the CPU's speed, and too little beyond that. */
static bool follows_speed(const struct figures *figures, const struct standards *standards,
			  const struct change *change)
{
	double moved = log(change->values[AFTER] / change->values[BEFORE]);
	double explained = log(standards->slowdown);

	return moved * explained > 0 &&
	       text_ends(field_names[change->figure->rule->field], "_ns") &&
	       fabs(moved) < fabs(explained) + log1p(least_change(figures, change->figure));
}

/* A figure that wanders slowly within a run goes on wandering until the next run. */
static bool may_have_wandered(const struct change *change)
{
	double difference = fabs(change->values[AFTER] - change->values[BEFORE]);

	return difference < LEAST_WANDERS * change->contrast.wander &&
	       difference < (MOST_SPEED_DRIFT - 1) * lesser_value(change);
}

static enum verdict verdict_on(const struct figures *figures, const struct standards *standards,
			       const struct change *change)
{
	double difference = change->values[AFTER] - change->values[BEFORE];
	double alarms =
		FALSE_ALARMS / 2 / fmax(standards->judged[is_mean_latency(change->figure)], 1);

	/* One run of a command is one sample, so only a large change can be told. */
	if (change->figure->subject == T_command && !samples_are_runs(figures))
		return matters(figures, standards, change) &&
				       fabs(difference) >= LEAST_COMMAND_CHANGE_NS ?
			       VERDICT_SIGNIFICANT :
			       VERDICT_NONE;
	if (!change->contrast.known)
		return VERDICT_NONE;
	if (has_new_floor(figures, standards, change))
		return VERDICT_SIGNIFICANT;
	if (!matters(figures, standards, change) || change->follows_speed)
		return VERDICT_NOISE;
	/* The two can disagree: a run's P99 is not the mean of its intervals'. */
	if (change->contrast.rise * difference > 0 && !may_have_wandered(change) &&
	    contrast_chance(&change->contrast, standards->correlation) < alarms)
		return VERDICT_SIGNIFICANT;
	return has_more_long_calls(figures, change) ? VERDICT_SIGNIFICANT : VERDICT_NOISE;
}

/* A time for each second that has only followed the work is neither better nor worse. */
static bool follows_work(const struct change *change, double work)
{
	double factor = change->values[AFTER] / change->values[BEFORE];

	if (change->figure->rule->flags & RULE_PER_CALL ||
	    !(fabs(log(work)) > log(1 + LEAST_SHARE / 2)))
		return false;
	return work > 1 ? factor > 1 && factor < work * (1 + LEAST_CHANGE) :
			  factor < 1 && factor > work / (1 + LEAST_CHANGE);
}

void changes_judge(const struct figures *figures, const struct vec *changes)
{
	struct standards standards = { 0 };
	struct change *change;

	set_standards(&standards, figures, changes);
	vec_for_each(change, changes) {
		change->follows_speed = matters(figures, &standards, change) &&
					follows_speed(figures, &standards, change) &&
					!has_new_floor(figures, &standards, change);
		change->verdict = verdict_on(figures, &standards, change);
		change->can_be_worse &= !follows_work(change, standards.work);
	}
}
