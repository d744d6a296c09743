// SPDX-License-Identifier: MIT
#include "util/cpu_speed.h"

#include "util/duration.h"

#define LOOP_ROUNDS 20000
#define LOOP_TRIES 3 /* the quickest counts, since an interrupt may fall in one */

/* The sums are independent, so they fill the core, and a neighbour on it slows them as it would
 * real code. */
static void run_loop(void)
{
	u64 a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;

	for (u64 i = 0; i < LOOP_ROUNDS; i++) {
		a += i;
		b ^= i;
		c += i;
		d ^= i;
		e += i;
		f ^= i;
		__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
	}
}

u64 cpu_loop_ns(void)
{
	u64 least_ns = UINT64_MAX;

	for (int i = 0; i < LOOP_TRIES; i++) {
		u64 start_ns = clock_ns(CLOCK_MONOTONIC);

		run_loop();
		least_ns = min_u64(least_ns, clock_ns(CLOCK_MONOTONIC) - start_ns);
	}
	return least_ns;
}
