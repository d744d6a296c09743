/* SPDX-License-Identifier: MIT */
/* The page's plot of slow calls: a dot for each, by its start and its length. */
#pragma once

#include "records/report.h"

/* All zeros is an empty plot. */
struct scatter {
	struct vec dots;
	u64 calls;
};

/* Takes any record. Returns 0 or -ENOMEM. */
int scatter_add(struct scatter *scatter, const struct record *record);

/* @started is the date at which the run began. */
void scatter_draw(FILE *file, const struct scatter *scatter, u64 started, u64 timeframe_ns);

void scatter_clear(struct scatter *scatter);
