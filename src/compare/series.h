/* SPDX-License-Identifier: MIT */
/*
 * One figure over a run's intervals, as a ratio: a sum over a length of time, or over a number of
 * calls. The calls within an interval are not independent, so the intervals are the samples.
 */
#pragma once

#include "account/types.h"

/* Past this many, neighbouring intervals are merged, which bounds memory and evens out drift. */
#define MAX_BATCHES 64
#define LEAST_BATCHES 5

struct series {
	double sums[MAX_BATCHES];
	double weights[MAX_BATCHES]; /* what each sum is over */
};

/* Merges the batches in pairs, which leaves the second half empty. */
void series_halve(struct series *series);

/*
 * The chance of ratios that are this far apart if nothing has changed, by Welch's test. NAN if
 * either has fewer than LEAST_BATCHES with a weight. Sets @rise to how much higher the second ratio
 * is.
 */
double series_chance(const struct series *before, const struct series *after, double *rise);
