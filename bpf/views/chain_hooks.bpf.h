/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The one program of --chain: a thread that exits abandons its chain. */
#pragma once

#include "bpf/kernel/tasks.bpf.h"
#include "bpf/views/chain.bpf.h"

static __always_inline void abandon_chain(void)
{
	const struct task_struct *task = current_task();
	struct stepped_span *chain =
		maybe_member(task) ? stepped_spans_at(thread_known(task)) : NULL;

	chain_end(chain, config.steps);
}

PREEMPTIBLE_HOOK(chain_exit, sched_process_exit, abandon_chain(), abandon_chain())
