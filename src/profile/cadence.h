/* SPDX-License-Identifier: MIT */
/*
 * Samples at a fixed period fall into step with work that repeats at that period, and see only one
 * part of it. So a run is cut into rounds, and each round samples at a rate of its own. A round at
 * a random distance above the chosen rate is followed by one as far below, which keeps the mean.
 */
#pragma once

#include "account/types.h"

struct cadence {
	u64 period_ns; /* of the chosen rate */
	u64 round_ns;
	u64 timer_ns;  /* in this round: the period of the CPUs' timers */
	u64 tick_ns;   /* and that of the visits to threads that are off a CPU */
	double offset; /* of the timers' rate, as a fraction of the chosen one */
	unsigned short random[3];
};

/* Begins the first round. Each round interrupts all @cpus, so with more of them it is longer. */
void cadence_init(struct cadence *cadence, u64 period_ns, u32 cpus, u64 seed);

void cadence_next_round(struct cadence *cadence);
