/* SPDX-License-Identifier: MIT */
/* When a run's processes lived, and its serial stretches: those in which about one or none could
 * run. */
#pragma once

#include "records/record.h"
#include "util/vec.h"

#define LIFETIME_COLUMNS 1024

struct lifetime {
	u64 start_ns;
	u64 wall_ns;
	u64 runnable_ns;
	u64 oncpu_ns;
	u64 pid;
	u64 id;
	u64 parent_id;
	bool exited; /* by itself, within the run */
	union comm comm;
	char command[]; /* shortened, and escaped; "" without --args */
};

/* All zeros has no process. */
struct lifetimes {
	struct vec longest; /* of struct lifetime; at least the 3,000 longest */
	u64 processes;
	u64 ended;
	u64 last_start_ns;
	/* The run in columns of equal length, which double as it grows. */
	u64 column_ns;
	double runnable_ns[LIFETIME_COLUMNS];
	/* lifetimes_finish() sets these. */
	size_t columns;
	bool serial[LIFETIME_COLUMNS];
};

/* Ignores all but `process` records. Returns 0 or -ENOMEM. */
int lifetimes_add(struct lifetimes *lifetimes, const struct record *record);

void lifetimes_finish(struct lifetimes *lifetimes, u64 timeframe_ns);

/* The share of its life in which the process ran, or waited for a CPU. */
static inline double lifetime_busyness(const struct lifetime *life)
{
	return (double)life->runnable_ns / (double)life->wall_ns;
}

/* Frees what a struct lifetimes holds. */
void lifetimes_clear(void *state);
