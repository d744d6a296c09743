/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The per-thread state of --chain, for the state machine in account/chain.h. */
#pragma once

#include "account/chain.h"
#include "bpf/kernel/latency.bpf.h"

ARRAY(chain_threads, struct chain_state)

static __always_inline void chain_on_new_thread(u32 slot)
{
	struct chain_state *chain = chain_threads_at(slot);

	if (!chain)
		return;
	chain->awaited = chain->abandoned = 0;
	chain->thread = slot;
}

static __always_inline void chain_on_point(u32 slot, u64 cookie, u64 now)
{
	chain_take_hit(chain_threads_at(slot), config.steps, cookie, now);
}
