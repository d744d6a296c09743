/* SPDX-License-Identifier: MIT */
/* Judges the kernel stacks that members have slept in, by the rules of stats/kernel_waits.h. */
#pragma once

#include "bpf/host/core.h"

/* Judges the stacks that the hooks have added. Returns 0 or a negative errno. */
int sleep_stacks_judge_new(const struct core *core, struct ledger *ledger);

/* Gives a stall's @event what is known of the stack with @number, which may be 0. */
void sleep_stacks_describe(const struct core *core, const struct ledger *ledger, u32 number,
			   struct event *event);

/*
 * Adds the @sums of a sleep's bin to the ledger, under the reason and the function that its stack
 * shows. @key has the bin's dimension. Returns 0 or a negative errno.
 */
int sleep_stacks_add_bin(const struct core *core, struct ledger *ledger, struct aggregate_key key,
			 const u64 sums[BIN_SUMS]);
