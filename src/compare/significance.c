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
/* So is less than this of a request, which no client could tell in its round trip. */
#define LEAST_MEAN_CHANGE_NS 1e3
#define LEAST_P99_CHANGE_NS 50e3

#define LEAST_WANDERS 2.5
#define LEAST_DOUBTS 2.5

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
	double work; /* how many times as much work a second was done after, or NAN */
};

static double lesser_value(const struct change *change)
{
	return fmin(change->values[BEFORE], change->scaled);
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

static double share_waiting(const struct compared_run *run)
{
	return share_of_work(run, run->budget.ns[ITEM_WAIT]);
}

/* A thread can share a CPU for all of one run and none of the next, so that wait counts half. */
static double least_latency_change(const struct compared_run runs[SIDES])
{
	return LEAST_LATENCY_CHANGE +
	       fabs(share_waiting(&runs[AFTER]) - share_waiting(&runs[BEFORE])) / 2;
}

static double least_change(const struct figures *figures, const struct figure *figure)
{
	return samples_are_runs(figures) ? LEAST_CHANGE_OF_RUNS :
	       is_mean_latency(figure)	 ? least_latency_change(figures->runs) :
					   LEAST_CHANGE;
}

static double least_change_ns(const struct figures *figures, const struct figure *figure)
{
	if (figure->subject != T_request || samples_are_runs(figures))
		return 0;
	return figure->rule->field == F_mean_ns ? LEAST_MEAN_CHANGE_NS :
	       figure->rule->field == F_p99_ns	? LEAST_P99_CHANGE_NS :
						  0;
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
	return fabs(change_rise(change)) >=
		       fmax(least * lesser_value(change), least_change_ns(figures, figure)) &&
	       (double)change->weight_ns >= share * standards->scales[figure->subject];
}

/* Whether the side that is @slower has more calls that take far longer than @usual_ns. */
static bool has_more_long_calls(const struct figure *figure, enum side slower, double usual_ns)
{
	const struct figure_side *more = &figure->sides[slower], *fewer = &figure->sides[!slower];

	return more->series && fewer->series &&
	       series_chance_of_long_calls(more->series, fewer->series,
					   more->calls / (more->calls + fewer->calls),
					   LONG_CALL * usual_ns) < LONG_CALL_ALARMS;
}

/*
 * A few long calls move a mean far, and make its intervals too uneven for a t-test. So they are
 * counted. They move the calls' time for each second too.
 */
static bool comes_of_long_calls(const struct figures *figures, const struct change *change)
{
	const struct figure *figure = change->figure, *mean = figure_mean(figures, figure);
	enum side slower = change_rise(change) > 0;
	double usual_ns;

	if (figure->rule->flags & RULE_PER_CALL)
		return has_more_long_calls(figure, slower, lesser_value(change));
	if (!mean || !text_ends(field_names[figure->rule->field], "_ns"))
		return false;
	usual_ns = mean->sides[!slower].sum / mean->sides[!slower].calls;
	return mean->sides[slower].sum / mean->sides[slower].calls >
		       usual_ns * (1 + LEAST_CHANGE) &&
	       has_more_long_calls(mean, slower, usual_ns);
}

/* Whether the change is within the doubt about what the machine's speed did to the figure. */
static bool is_within_doubt(const struct change *change)
{
	return fabs(log(change->scaled / change->values[BEFORE])) < LEAST_DOUBTS * change->doubt;
}

/* A figure that wanders slowly within a run goes on wandering until the next run. */
static bool may_have_wandered(const struct change *change)
{
	double difference = fabs(change_rise(change));

	return difference < LEAST_WANDERS * change->contrast.wander &&
	       difference < lesser_value(change);
}

static enum verdict verdict_on(const struct figures *figures, const struct standards *standards,
			       const struct change *change)
{
	double difference = change_rise(change);
	double alarms =
		FALSE_ALARMS / 2 / fmax(standards->judged[is_mean_latency(change->figure)], 1);

	/* One run of a command is one sample, so only a large change can be told. */
	if (change->figure->subject == T_command && !samples_are_runs(figures))
		return matters(figures, standards, change) && !change->may_be_speed &&
				       fabs(difference) >= LEAST_COMMAND_CHANGE_NS ?
			       VERDICT_SIGNIFICANT :
			       VERDICT_NONE;
	if (!change->contrast.known)
		return VERDICT_NONE;
	if (!matters(figures, standards, change) || change->may_be_speed)
		return VERDICT_NOISE;
	/* The two can disagree: a run's P99 is not the mean of its intervals'. */
	if (change->contrast.rise * difference > 0 && !may_have_wandered(change) &&
	    (change->contrast.is_apart ||
	     contrast_chance(&change->contrast, standards->correlation) < alarms))
		return VERDICT_SIGNIFICANT;
	return !samples_are_runs(figures) && comes_of_long_calls(figures, change) ?
		       VERDICT_SIGNIFICANT :
		       VERDICT_NOISE;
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
		change->may_be_speed =
			matters(figures, &standards, change) && is_within_doubt(change);
		change->verdict = verdict_on(figures, &standards, change);
		change->can_be_worse &= !follows_work(change, standards.work);
	}
}
