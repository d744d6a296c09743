// SPDX-License-Identifier: MIT
/*
 * A figure is taken to grow as a power of each slowdown that a yardstick shows. The powers are
 * fitted to the batches' deviations from their own side's mean, so that a change of the target
 * cannot enter them. If the speed varied within neither side, they stay near 0, with much doubt.
 */
#include "compare/speed.h"

#include <math.h>

#define USUAL_POWER 0.6 /* their standard deviation before any batch is seen */
/* Cold caches cost a thread about this many times what they cost the hook. */
#define COLD_HOOKS 150

#define FIGURE YARDSTICKS /* the last of the variables in a fit */
#define VARIABLES (YARDSTICKS + 1)
#define FIT_ROUNDS 3
#define LEAST_VARIANCE 1e-6 /* which keeps an exact fit solvable */

/* How far one timing of a yardstick strays, as a part of it, while the speed stays the same. */
static const double jitters[YARDSTICKS] = { [YARDSTICK_LOOP] = 0.1, [YARDSTICK_COLD] = 0.3 };

/* A logarithm: how much longer the target's work should take than at the mean speed before. */
struct slowdown {
	double value;
	double variance; /* from the yardstick's jitter */
};

/* Sums over the batches of both sides, of logarithms less their side's mean. */
struct scatter {
	double products[VARIABLES][VARIABLES];
	double jitter[YARDSTICKS]; /* the part of a slowdown's squares that is not real */
	double degrees;
};

struct fit {
	double powers[YARDSTICKS];
	double covariances[YARDSTICKS][YARDSTICKS];
};

/* A slow core stretches all of the target's work. Cold caches only add to each stretch of it. */
static double unaffected_ns(const struct compared_run runs[SIDES], enum yardstick which)
{
	double oncpu_ns = (double)runs[BEFORE].oncpu_ns + (double)runs[AFTER].oncpu_ns;
	double count = (double)runs[BEFORE].yardsticks[which].count +
		       (double)runs[AFTER].yardsticks[which].count;

	return which == YARDSTICK_COLD ? oncpu_ns / count / COLD_HOOKS : 0;
}

/* For @count timings that took @ns in all. It is 0 unless both sides have the yardstick. */
static struct slowdown slowdown_of(const struct compared_run runs[SIDES], enum yardstick which,
				   double ns, double count)
{
	struct yardstick_sums before = runs[BEFORE].yardsticks[which];
	double rest = unaffected_ns(runs, which), whole = rest + ns / count;
	double value = log(whole / (rest + (double)before.ns / (double)before.count));

	if (!isfinite(value) || !runs[AFTER].yardsticks[which].count)
		return (struct slowdown){ 0 };
	return (struct slowdown){ value, pow(jitters[which] * ns / count / whole, 2) / count };
}

static struct slowdown side_slowdown(const struct compared_run runs[SIDES], enum side side,
				     enum yardstick which)
{
	struct yardstick_sums sums = runs[side].yardsticks[which];

	return slowdown_of(runs, which, (double)sums.ns, (double)sums.count);
}

static struct slowdown batch_slowdown(const struct compared_run runs[SIDES], enum side side,
				      enum yardstick which, int batch)
{
	const struct series *timings = &runs[side].timings[which];

	return timings->weights[batch] ?
		       slowdown_of(runs, which, timings->sums[batch], timings->weights[batch]) :
		       side_slowdown(runs, side, which);
}

static void add_side(struct scatter *scatter, const struct compared_run runs[SIDES], enum side side,
		     const struct series *series)
{
	double sums[VARIABLES] = { 0 }, count = 0;

	for (int batch = 0; batch < MAX_BATCHES; batch++) {
		double values[VARIABLES];

		values[FIGURE] = log(series->sums[batch] / series->weights[batch]);
		if (!isfinite(values[FIGURE]))
			continue;
		for (enum yardstick which = 0; which < YARDSTICKS; which++) {
			struct slowdown slowdown = batch_slowdown(runs, side, which, batch);

			values[which] = slowdown.value;
			scatter->jitter[which] += slowdown.variance;
		}
		for (int i = 0; i < VARIABLES; i++) {
			sums[i] += values[i];
			for (int j = 0; j < VARIABLES; j++)
				scatter->products[i][j] += values[i] * values[j];
		}
		count++;
	}
	for (int i = 0; count && i < VARIABLES; i++)
		for (int j = 0; j < VARIABLES; j++)
			scatter->products[i][j] -= sums[i] * sums[j] / count;
	scatter->degrees += fmax(count - 1, 0);
}

/* The part of the target's working time that a faster CPU would shorten. */
static double share_on_cpu(const struct compared_run *run)
{
	return share_of_work(
		run, run->oncpu_ns + budget_sum(&run->budget,
						ITEM_BIT(ITEM_WAIT) | ITEM_BIT(ITEM_THROTTLED)));
}

/* The variance of a power before any batch is seen. */
static double prior_variance(const struct figures *figures, const struct figure *figure)
{
	bool includes_sleep = (figure->subject == T_request || figure->subject == T_command) &&
			      figure->rule->field != F_oncpu_ns;
	double share = includes_sleep ? share_on_cpu(&figures->runs[BEFORE]) : 1;

	return fmax(pow(share * USUAL_POWER, 2), LEAST_VARIANCE);
}

/*
 * Bayesian regression, for a figure that strays from the fit by @variance. A yardstick's jitter
 * would flatten the fit, so only the part of its variation that is real counts.
 */
static struct fit fit_for(const struct scatter *scatter, double prior, double variance)
{
	double real[YARDSTICKS], precision[YARDSTICKS][YARDSTICKS], determinant;
	struct fit fit = { 0 };

	_Static_assert(YARDSTICKS == 2, "the matrix is inverted by the rule for 2 by 2");
	for (int i = 0; i < YARDSTICKS; i++)
		real[i] = scatter->products[i][i] > scatter->jitter[i] ?
				  1 - scatter->jitter[i] / scatter->products[i][i] :
				  0;
	for (int i = 0; i < YARDSTICKS; i++) {
		for (int j = 0; j < YARDSTICKS; j++)
			precision[i][j] = scatter->products[i][j] * real[i] * real[j] / variance;
		precision[i][i] += 1 / prior;
	}
	determinant = precision[0][0] * precision[1][1] - precision[0][1] * precision[1][0];
	for (int i = 0; i < YARDSTICKS; i++) {
		for (int j = 0; j < YARDSTICKS; j++) {
			fit.covariances[i][j] =
				(i == j ? precision[!i][!j] : -precision[i][j]) / determinant;
			fit.powers[i] += fit.covariances[i][j] * scatter->products[j][FIGURE] *
					 real[j] / variance;
		}
	}
	return fit;
}

static double variance_about(const struct fit *fit, const struct scatter *scatter)
{
	double squares = scatter->products[FIGURE][FIGURE];

	for (int i = 0; i < YARDSTICKS; i++) {
		squares -= 2 * fit->powers[i] * scatter->products[i][FIGURE];
		for (int j = 0; j < YARDSTICKS; j++)
			squares += fit->powers[i] * fit->powers[j] * scatter->products[i][j];
	}
	return fmax(squares / (scatter->degrees - YARDSTICKS), LEAST_VARIANCE);
}

static struct fit fit_of(const struct compared_run runs[SIDES], const struct series series[SIDES],
			 double prior)
{
	struct fit fit = { .covariances = { { prior, 0 }, { 0, prior } } };
	struct scatter scatter = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		add_side(&scatter, runs, side, &series[side]);
	for (int round = 0; scatter.degrees >= LEAST_BATCHES && round < FIT_ROUNDS; round++)
		fit = fit_for(&scatter, prior, variance_about(&fit, &scatter));
	return fit;
}

/* Returns the factor that this took out of the series' sum. */
static double scale_side(const struct compared_run runs[SIDES], enum side side,
			 const struct fit *fit, struct series *series)
{
	double measured = 0, scaled = 0;

	for (int batch = 0; batch < MAX_BATCHES; batch++) {
		measured += series->sums[batch];
		for (enum yardstick which = 0; which < YARDSTICKS; which++)
			series->sums[batch] /= exp(fit->powers[which] *
						   batch_slowdown(runs, side, which, batch).value);
		scaled += series->sums[batch];
	}
	return scaled ? measured / scaled : 1;
}

struct speed_effect speed_take_out(const struct figures *figures, const struct figure *figure,
				   struct series series[SIDES])
{
	const struct compared_run *runs = figures->runs;
	struct fit fit = fit_of(runs, series, prior_variance(figures, figure));
	double variance = 0;

	for (enum yardstick i = 0; i < YARDSTICKS; i++)
		for (enum yardstick j = 0; j < YARDSTICKS; j++)
			variance += fit.covariances[i][j] * side_slowdown(runs, AFTER, i).value *
				    side_slowdown(runs, AFTER, j).value;
	return (struct speed_effect){ scale_side(runs, AFTER, &fit, &series[AFTER]) /
					      scale_side(runs, BEFORE, &fit, &series[BEFORE]),
				      sqrt(variance) };
}
