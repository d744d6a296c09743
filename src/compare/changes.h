/* SPDX-License-Identifier: MIT */
/* Measures how each figure changed from one side to the other. */
#pragma once

#include "compare/figures.h"

enum verdict {
	VERDICT_NONE,  /* there is too little data */
	VERDICT_NOISE, /* or it is too small to matter */
	VERDICT_SIGNIFICANT,
};

struct change {
	u64 weight_ns; /* about how much time a second the change stands for */
	const struct figure *figure;
	double values[SIDES];	  /* for each second or call; NAN if a run has none */
	double scaled;		  /* the value after, at the speed that the machine had before */
	double doubt;		  /* the standard error of that scaling, as a logarithm */
	struct contrast contrast; /* at equal speed */
	enum verdict verdict;
	bool may_be_speed; /* it would matter, but the machine's speed can explain it */
	bool can_be_worse; /* more of the figure is worse, and more work does not explain it */
};

/* Appends a struct change for each figure that both runs can have, largest first. 0 or -ENOMEM. */
int changes_measure(const struct figures *figures, struct vec *changes);

/* NAN for a side that has no length. */
double per_second(double sum, const struct compared_run *run);

/* About how much time a second a @difference in @figure stands for. */
double figure_weight(const struct figures *figures, const struct figure *figure, double difference);

/* The change of the whole target in a @field of @subject, or NULL. */
const struct change *change_of_whole(const struct vec *changes, enum type_id subject,
				     enum field_id field);

/* Whether the target answered requests before, and none after. */
bool changes_lack_requests(const struct vec *changes);

/* At equal speed. */
static inline double change_rise(const struct change *change)
{
	return change->scaled - change->values[BEFORE];
}

/* Whether the figure got significantly worse, by more than @percent. */
static inline bool change_fails(const struct change *change, double percent)
{
	return change->verdict == VERDICT_SIGNIFICANT && change->can_be_worse &&
	       change->scaled > change->values[BEFORE] * (1 + percent / 100);
}
