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

/* How two series' ratios differ. */
struct contrast {
	bool known; /* both have LEAST_BATCHES with a weight */
	double rise;
	double variance;    /* of the rise, if the batches are independent */
	double degrees;	    /* of freedom, if the batches are independent */
	double correlation; /* of each batch's error with the next one's */
};

struct contrast series_contrast(const struct series *before, const struct series *after);

/* The chance of so large a rise or fall if nothing has changed, by Welch's test. */
double contrast_chance(const struct contrast *contrast, double least_correlation);
