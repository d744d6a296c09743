/* SPDX-License-Identifier: MIT */
/*
 * One figure over a run's intervals, as a ratio: a sum over a length of time, or over a number of
 * calls. The calls within an interval are not independent, so the intervals are the samples.
 * Where a side has several runs, those are the samples.
 */
#pragma once

#include "account/types.h"

/* Past this many, neighbouring intervals are merged, which bounds memory and evens out drift. */
#define MAX_BATCHES 64
#define LEAST_BATCHES 5
#define LEAST_RUNS 4 /* on the two sides together, for runs to be the samples */
#define CALL_OCTAVES 48

struct series {
	double sums[MAX_BATCHES];
	double weights[MAX_BATCHES]; /* what each sum is over */
	u32 longest[CALL_OCTAVES];   /* the intervals, by the power of two of their longest call */
	u64 latest_interval;	     /* that `longest` has counted */
	u64 latest_ns;		     /* its longest call, or 0 if none is counted */
};

/* Takes the longest call of one record. An @interval can have several records. */
void series_note_longest(struct series *series, u64 interval, u64 ns);

/* Merges the batches in pairs, which leaves the second half empty. */
void series_halve(struct series *series);

/* How two series' ratios differ. */
struct contrast {
	bool known; /* both have LEAST_BATCHES with a weight */
	double rise;
	double variance;    /* of the rise, if the batches are independent */
	double degrees;	    /* of freedom, if the batches are independent */
	double correlation; /* of each batch's error with the next one's */
	/* The deviation that a batch shares with the next, in both series together. */
	double wander;
	bool is_apart; /* nine in ten batches of one are above nine in ten of the other */
};

struct contrast series_contrast(const struct series *before, const struct series *after);

/* The chance of so large a rise or fall if nothing has changed, by Welch's test. */
double contrast_chance(const struct contrast *contrast, double least_correlation);

/* For batches that are whole runs. Runs of either side are taken to stray by the same factor. */
struct contrast series_contrast_runs(const struct series *before, const struct series *after);

/*
 * The chance that calls of @least_ns or more fall so unevenly on the two sides, if nothing has
 * changed. @share is the part of all calls that are on the side of @more. The long calls of one
 * interval count as one, because one hiccup delays them all.
 */
double series_chance_of_long_calls(const struct series *more, const struct series *fewer,
				   double share, double least_ns);
