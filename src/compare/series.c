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
	estimate.correlation = squares ? products / squares : 0;
	/* The errors are measured from their own mean, which biases the correlation downwards. */
	estimate.correlation += (1 + 4 * estimate.correlation) / estimate.count;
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

struct contrast series_contrast(const struct series *before, const struct series *after)
{
	struct estimate a = estimate_of(before), b = estimate_of(after);
	double variance = a.variance + b.variance;
	struct contrast contrast = { a.count >= LEAST_BATCHES && b.count >= LEAST_BATCHES,
				     b.ratio - a.ratio, variance };

	if (!contrast.known || !variance)
		return contrast;
	contrast.correlation = (a.correlation * a.variance + b.correlation * b.variance) / variance;
	contrast.degrees = pow(variance, 2) / (pow(a.variance, 2) / (a.count - 1) +
					       pow(b.variance, 2) / (b.count - 1));
	return contrast;
}

double contrast_chance(const struct contrast *contrast, double least_correlation)
{
	double correlation = fmin(fmax(contrast->correlation, least_correlation), MOST_CORRELATION);
	/*
	 * How many batches count as one sample, since a slow interval may tend to follow another.
	 */
	double dependence = fmax((1 + correlation) / (1 - correlation), 1);

	if (!contrast->variance)
		return contrast->rise ? 0 : 1;
	return student_tails(fabs(contrast->rise) / sqrt(contrast->variance * dependence),
			     (int)fmax(contrast->degrees / dependence, 2));
}
