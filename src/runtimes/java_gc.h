/* SPDX-License-Identifier: MIT */
/* What a JVM's garbage collector has cost: from its performance counters, and its threads' times.
 */
#pragma once

#include "runtimes/runtime.h"
#include "stats/runtime_sums.h"

/*
 * Fills @sums with figures that only grow. With -XX:-UsePerfData the first two stay 0. @proc is an
 * open /proc. Returns 0 or -ENOMEM.
 */
int java_read_gc(struct runtime *runtime, int proc, u64 sums[GC_SUMS]);
