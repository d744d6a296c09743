// SPDX-License-Identifier: MIT
#include "profile/cadence.h"

#include <stdlib.h>

#include "util/duration.h"

#define LEAST_ROUND_PERIODS 16
#define ROUND_NS_PER_CPU (5 * NS_PER_MS)
/* In one round, the samples gain or lose this many periods on the chosen rate. */
#define LEAST_DRIFT 1.0
#define MOST_DRIFT 4.0

void cadence_init(struct cadence *cadence, u64 period_ns, u32 cpus, u64 seed)
{
	*cadence = (struct cadence){
		.period_ns = period_ns,
		.round_ns = max_u64(LEAST_ROUND_PERIODS * period_ns, (u64)cpus * ROUND_NS_PER_CPU),
		.random = { (u16)(seed >> 32), (u16)(seed >> 16), (u16)seed },
	};
	cadence_next_round(cadence);
}

void cadence_next_round(struct cadence *cadence)
{
	double period = (double)cadence->period_ns, periods = (double)cadence->round_ns / period;
	double drift = LEAST_DRIFT + (MOST_DRIFT - LEAST_DRIFT) * erand48(cadence->random);

	cadence->offset = cadence->offset > 0 ? -cadence->offset : drift / periods;
	/* A new period restarts a timer, which on average loses half a sample. */
	cadence->timer_ns = (u64)(period / (1 + cadence->offset + 0.5 / periods));
	/* The ticks go the other way, so they cannot keep step with the timers either. */
	cadence->tick_ns = (u64)(period / (1 - cadence->offset));
}
