/* SPDX-License-Identifier: MIT */
/* Go: leads a stack from the system stack to its goroutine, and samples those that wait. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops go_ops;

#define GOROUTINES_AT_ONCE 64
#define GOROUTINE_FRAMES 128

/* The return addresses of a goroutine that is not running, from the innermost. */
struct goroutine {
	u32 count;
	u64 calls[GOROUTINE_FRAMES];
};

/*
 * Gives @take up to GOROUTINES_AT_ONCE goroutines, spread evenly from a place that @random chooses,
 * and for each the number of goroutines that it stands for. Returns 0, or a failure of @take.
 */
int go_sample(struct runtime *runtime, u64 random,
	      int (*take)(void *context, const struct goroutine *goroutine, u64 weight),
	      void *context);

/* What the goroutine with these @frames waits for. Sets their marks too. */
enum goroutine_wait go_wait_in(struct frames *frames);

/* Whether a function's @name puts it in Go's runtime or its standard library. */
bool go_is_standard(const char *name);
