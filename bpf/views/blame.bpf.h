/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --blame, and how it follows the thread state machine. */
#pragma once

#include "account/blame.h"
#include "bpf/kernel/tables.bpf.h"

struct blame_thread {
	u64 unblamed_ns[2];  /* by buffer: wait that is in a cell, but is not shared out yet */
	u64 throttled_ns[2]; /* likewise: wait that no holder is blamed for */
	u64 first_holding;   /* the holding that its latest wait began in, or 0 */
};

ARRAY(blame_threads, struct blame_thread)
ARRAY(blame_histories, struct history) /* by CPU */

static __always_inline void blame_on_new_thread(u32 slot)
{
	struct blame_thread *thread = blame_threads_at(slot);

	if (thread)
		*thread = (struct blame_thread){ 0 };
}

static __always_inline void blame_begin_wait(u32 slot, u32 cpu)
{
	struct blame_thread *thread = blame_threads_at(slot);
	struct history *history = blame_histories_at(cpu);

	if (thread && history)
		thread->first_holding = history_seal(history);
}

static __always_inline void blame_on_transition(u32 slot, const struct transition *transition)
{
	if (transition->to == THREAD_RUNNABLE && transition->from != THREAD_RUNNABLE)
		blame_begin_wait(slot, transition->cpu);
}

/*
 * The view measures no wait of its own. It shares out exactly what the cells were given, buffer by
 * buffer, so a thread's shares add up to its wait in every interval. The sharing itself is left to
 * the programs in blame_hooks.bpf.h, which a run without this view does not have to verify.
 */
static __always_inline void blame_on_wait(u32 slot, u64 buffer, u64 ns, u64 throttled_ns)
{
	struct blame_thread *thread = blame_threads_at(slot);
	u32 index = masked_index(buffer, 2);

	if (!thread)
		return;
	__sync_fetch_and_add(&thread->unblamed_ns[index], ns - throttled_ns);
	if (throttled_ns)
		__sync_fetch_and_add(&thread->throttled_ns[index], throttled_ns);
}
