// SPDX-License-Identifier: MIT
#include "compare/series.h"

#include <math.h>
#include <stdlib.h>

#define MOST_CORRELATION 0.8
#define LEAST_BATCHES_APART 20

struct estimate {
	double ratio;
	double variance;    /* of the ratio, if the batches are independent */
	double correlation; /* of each batch's error with the next one's */
	double count;
	double covariance; /* of each batch's ratio with the next one's, or 0 if that is less */
};

void series_halve(struct series *series)
{
	for (int i = 0; i < MAX_BATCHES; i++) {
		bool kept = i < MAX_BATCHES / 2;

		series->sums[i] = kept ? series->sums[2 * i] + series->sums[2 * i + 1] : 0;
		series->weights[i] = kept ? series->weights[2 * i] + series->weights[2 * i + 1] : 0;
	}
}

static u64 longest_index(u64 ns)
{
	return min_u64(63 - (u64)__builtin_clzll(ns), CALL_OCTAVES - 1);
}

void series_note_longest(struct series *series, u64 interval, u64 ns)
{
	if (series->latest_ns && series->latest_interval == interval) {
		series->longest[longest_index(series->latest_ns)]--;
		ns = max_u64(ns, series->latest_ns);
	}
	series->longest[longest_index(ns)]++;
	series->latest_interval = interval;
	series->latest_ns = ns;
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
	estimate.ratio = weight ? sum / weight : 0;
	if (estimate.count < 2)
		return estimate;
	for (int i = 0; i < MAX_BATCHES; i++) {
		double error = series->sums[i] - estimate.ratio * series->weights[i];

		if (series->weights[i] <= 0)
			continue;
		squares += error * error;
		products += error * previous;
		previous = error;
	}
	estimate.variance = squares * estimate.count / (estimate.count - 1) / (weight * weight);
	estimate.covariance = fmax(products, 0) * estimate.count / (weight * weight);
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

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

struct range {
	double low, high;
};

/* Of the batches' ratios, without the tenth at each end. NAN if there are too few. */
static struct range usual_range(const struct series *series)
{
	double ratios[MAX_BATCHES];
	size_t count = 0;

	for (int i = 0; i < MAX_BATCHES; i++)
		if (series->weights[i] > 0)
			ratios[count++] = series->sums[i] / series->weights[i];
	if (count < LEAST_BATCHES_APART)
		return (struct range){ NAN, NAN };
	qsort(ratios, count, sizeof(*ratios), by_value);
	return (struct range){ ratios[count / 10], ratios[count - 1 - count / 10] };
}

struct contrast series_contrast(const struct series *before, const struct series *after)
{
	struct estimate a = estimate_of(before), b = estimate_of(after);
	double variance = a.variance + b.variance;
	struct contrast contrast = { a.count >= LEAST_BATCHES && b.count >= LEAST_BATCHES,
				     b.ratio - a.ratio, variance };

	if (!contrast.known || !variance)
		return contrast;
	contrast.is_apart = contrast.rise > 0 ? usual_range(after).low > usual_range(before).high :
						usual_range(before).low > usual_range(after).high;
	contrast.wander = sqrt(a.covariance + b.covariance);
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

/* The squares of the runs' errors, as parts of their mean. */
static double relative_squares(const struct estimate *runs)
{
	return runs->ratio ?
		       runs->variance * runs->count * (runs->count - 1) / pow(runs->ratio, 2) :
		       0;
}

struct contrast series_contrast_runs(const struct series *before, const struct series *after)
{
	struct estimate a = estimate_of(before), b = estimate_of(after);
	double degrees = a.count + b.count - 2;

	if (!a.count || !b.count || a.count + b.count < LEAST_RUNS)
		return (struct contrast){ .known = false };
	return (struct contrast){ true, b.ratio - a.ratio,
				  (relative_squares(&a) + relative_squares(&b)) / degrees *
					  (pow(a.ratio, 2) / a.count + pow(b.ratio, 2) / b.count),
				  degrees };
}

/* The chance of at least @hits in @tries, if each has the chance @share. */
static double binomial_tail(double hits, double tries, double share)
{
	double chance = 0;

	for (u64 more = 0; (double)more <= tries - hits; more++) {
		double k = hits + (double)more;

		chance += exp(lgamma(tries + 1) - lgamma(k + 1) - lgamma(tries - k + 1) +
			      k * log(share) + (tries - k) * log1p(-share));
	}
	return chance;
}

double series_chance_of_long_calls(const struct series *more, const struct series *fewer,
				   double share, double least_ns)
{
	double chance = 1, hits = 0, misses = 0;

	for (int octave = CALL_OCTAVES - 1; octave >= 0 && ldexp(1, octave) >= least_ns; octave--) {
		hits += more->longest[octave];
		misses += fewer->longest[octave];
		if (more->longest[octave] && hits > misses)
			chance = fmin(chance, binomial_tail(hits, hits + misses, share));
	}
	return chance;
}
