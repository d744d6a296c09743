// SPDX-License-Identifier: MIT
#include "util/cpu_speed.h"

#include <sys/param.h>

#include "util/duration.h"

#define LOOP_ROUNDS 20000
#define LOOP_TRIES 3 /* the quickest counts, since an interrupt may fall in one */

/* The sums are independent, so they fill the core, and a neighbour on it slows them as it would
 * real code. */
static void run_loop(void)
{
	uint64_t a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;

	for (uint64_t i = 0; i < LOOP_ROUNDS; i++) {
		a += i;
		b ^= i;
		c += i;
		d ^= i;
		e += i;
		f ^= i;
		__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
	}
}

uint64_t cpu_loop_ns(void)
{
	uint64_t least_ns = UINT64_MAX;

	for (int i = 0; i < LOOP_TRIES; i++) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), spent_ns;

		run_loop();
		spent_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		least_ns = MIN(least_ns, spent_ns);
	}
	return least_ns;
}
