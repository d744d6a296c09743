/* SPDX-License-Identifier: MIT */
/*
 * The page's timeline of processes: a bar for each, and the stretches in which only one could run.
 */
#pragma once

#include "records/report.h"

/* All zeros is an empty timeline. */
struct lifetimes {
	struct vec bars;
	u64 processes;
	u64 exited;
};

/* Takes any record. Returns 0 or -ENOMEM. */
int lifetimes_add(struct lifetimes *lifetimes, const struct record *record);

/* Draws nothing unless several processes have exited. */
void lifetimes_draw(FILE *file, struct lifetimes *lifetimes, u64 timeframe_ns);

void lifetimes_clear(struct lifetimes *lifetimes);
