// SPDX-License-Identifier: MIT
#include "compare/series.h"

#include <math.h>

#define MOST_CORRELATION 0.8

struct estimate {
	double ratio;
	double variance;    /* of the ratio, if the batches are independent */
	double correlation; /* of each batch's error with the next one's */
	double count;
};

void series_halve(struct series *series)
{
	for (int i = 0; i < MAX_BATCHES; i++) {
		bool kept = i < MAX_BATCHES / 2;

		series->sums[i] = kept ? series->sums[2 * i] + series->sums[2 * i + 1] : 0;
		series->weights[i] = kept ? series->weights[2 * i] + series->weights[2 * i + 1] : 0;
	}
}

static struct estimate estimate_of(const struct series *series)
{
	double sum = 0, weight = 0, squares = 0, products = 0, previous = 0;
	struct estimate estimate = { 0 };

	for (int i = 0; i < MAX_BATCHES; i++) {
		sum += series->sums[i];
		weight += series->weights[i];
		estimate.count += series->weights[i] > 0;
	}
	if (estimate.count < LEAST_BATCHES)
		return estimate;
	estimate.ratio = sum / weight;
	for (int i = 0; i < MAX_BATCHES; i++) {
		double error = series->sums[i] - estimate.ratio * series->weights[i];

		if (series->weights[i] <= 0)
			continue;
		squares += error * error;
		products += error * previous;
		previous = error;
	}
	estimate.variance = squares * estimate.count / (estimate.count - 1) / (weight * weight);
	/* Errors about their own mean are anticorrelated by 1/count, which is given back. */
	estimate.correlation = squares ? products / squares + 1 / estimate.count : 0;
	return estimate;
}

/* The chance that Student's t is further from 0 than @t: a finite series for whole @degrees. */
static double student_tails(double t, int degrees)
{
	double angle = atan(t / sqrt(degrees)), squared = cos(angle) * cos(angle);
	double term = degrees % 2 ? cos(angle) : 1, sum = 0;

	for (int power = degrees % 2; power <= degrees - 2; power += 2) {
		sum += term;
		term *= squared * (power + 1) / (power + 2);
	}
	return 1 - (degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

double series_chance(const struct series *before, const struct series *after, double *rise)
{
	struct estimate a = estimate_of(before), b = estimate_of(after);
	double variance = a.variance + b.variance, correlation, dependence, degrees;

	*rise = b.ratio - a.ratio;
	if (a.count < LEAST_BATCHES || b.count < LEAST_BATCHES)
		return NAN;
	if (!variance)
		return *rise ? 0 : 1;
	/* When a slow interval tends to follow a slow one, the run has fewer samples than it seems.
	 */
	correlation = (a.correlation * a.variance + b.correlation * b.variance) / variance;
	correlation = fmin(fmax(correlation, 0), MOST_CORRELATION);
	dependence = (1 + correlation) / (1 - correlation);
	degrees =
		variance * variance /
		(a.variance * a.variance / (a.count - 1) + b.variance * b.variance / (b.count - 1));
	return student_tails(fabs(*rise) / sqrt(variance * dependence),
			     (int)fmax(degrees / dependence, 2));
}
