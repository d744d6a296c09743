/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The per-thread state of --chain, for the state machine in account/chain.h. */
#pragma once

#include "account/chain.h"
#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/spans.bpf.h"

ARRAY(stepped_spans, struct stepped_span)

static __always_inline void chain_on_new_thread(u32 slot)
{
	struct stepped_span *chain = stepped_spans_at(slot);

	if (!chain)
		return;
	chain->passed.count = chain->abandoned = 0;
	chain->thread = slot;
}
