/* SPDX-License-Identifier: MIT */
/* What the ledger keeps about runtimes, and the names that records give those things. */
#pragma once

#include "account/runtime.h"

/* The sums of a process's collector. */
enum gc_sum {
	GC_COUNT,
	GC_PAUSE_NS,
	GC_ONCPU_NS,
	GC_SUMS,
};

enum goroutine_wait {
	GOROUTINE_IDLE, /* or asleep, or waiting for the network */
	GOROUTINE_ON_MUTEX,
	GOROUTINE_ON_POOL,
	GOROUTINE_ON_CHANNEL,
	GOROUTINE_ON_SELECT,
	GOROUTINE_ON_CONDITION,
	GOROUTINE_ON_TIMER, /* under a request's handler */
	GOROUTINE_WAITS,
};

/* What an entry of the runtime view's aggregate is about, and the number that goes with that. */
enum runtime_topic {
	TOPIC_GC,
	TOPIC_LOCK_HOLDER, /* its PID, or 0. The one sum is a time */
	/* Plus an enum goroutine_wait: a number in `goroutine_stacks`, with samples and a time. */
	TOPIC_GOROUTINES,
};

#define MAX_RUNTIME_ROWS 16384 /* past this, a new row has no number */

static inline u64 runtime_dimension(u32 topic, u32 number)
{
	return (u64)topic << 32 | number;
}

/* NULL for RUNTIME_NONE. */
const char *runtime_name(enum runtime_kind kind);
enum runtime_kind runtime_named(const char *name);

/* A runtime's lock stands where a sleep's kernel function would, as "[GIL]". NULL for none. */
const char *runtime_lock_name(enum runtime_lock lock);
enum runtime_lock runtime_lock_named(const char *wchan);

const char *goroutine_wait_name(enum goroutine_wait wait);
