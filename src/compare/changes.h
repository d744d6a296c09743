/* SPDX-License-Identifier: MIT */
/* Judges each figure of two runs, and says how it changed. */
#pragma once

#include "compare/figures.h"

enum verdict {
	VERDICT_NONE, /* there is too little data */
	VERDICT_NOISE,
	VERDICT_SIGNIFICANT,
};

struct change {
	u64 weight_ns; /* about how much time a second the change stands for */
	const struct figure *figure;
	double values[SIDES]; /* for each second or call; NAN if a run has none */
	struct contrast contrast;
	enum verdict verdict;
	bool can_be_worse; /* more of the figure is worse */
};

/* Appends a struct change for each figure that both runs can have, largest first. 0 or -ENOMEM. */
int changes_judge(const struct figures *figures, struct vec *changes);

/* Whether the figure got significantly worse, by more than @percent. */
static inline bool change_fails(const struct change *change, double percent)
{
	return change->verdict == VERDICT_SIGNIFICANT && change->can_be_worse &&
	       change->values[AFTER] > change->values[BEFORE] * (1 + percent / 100);
}
