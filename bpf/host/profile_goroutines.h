/* SPDX-License-Identifier: MIT */
/* Samples the goroutines that wait, which have no thread for the timers to find. */
#pragma once

#include "bpf/host/runtime_set.h"
#include "profile/unwinder.h"

/* All zeros has taken no sample. */
struct goroutine_sampler {
	u64 latest;
	u64 due;
	u64 random;
};

/* Takes a sample of each Go process, if one is due at @now. Returns 0 or -ENOMEM. */
int goroutines_poll(struct goroutine_sampler *sampler, struct runtime_set *set,
		    struct unwinder *unwinder, u64 now);
