/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The time that members spend on a CPU reclaiming or compacting memory. The loader attaches this
 * pair of hooks to each kind of reclaim. No kind runs inside another.
 */
#pragma once

#include "bpf/kernel/budget.bpf.h"
#include "bpf/kernel/tasks.bpf.h"

/* By thread slot: 1 + the thread's on-CPU clock when its open reclaim began, or 0. */
ARRAY(reclaim_starts, u64)

static __always_inline int on_reclaim(bool begins)
{
	const struct task_struct *task = current_task();
	int slot = maybe_member(task) ? thread_known(task) : SLOT_MISSING;
	const struct core_thread *thread = threads_at(slot);
	u64 *start = reclaim_starts_at(slot), now, *sums;

	if (!thread || !start)
		return 0;
	now = 1 + clock_read(&thread->clock, bpf_ktime_get_ns());
	sums = !begins && *start && is_member(process_of(thread)) ?
		       budget_sums(thread, BUDGET_USUAL, open_buffer(), true) :
		       NULL;
	if (sums)
		bin_add(sums, BUDGET_RECLAIM_NS, sat_sub(now, *start));
	*start = begins && thread->clock.since ? now : 0;
	return 0;
}

SEC("?raw_tp")
int reclaim_begin(const void *unused)
{
	return on_reclaim(true);
}

SEC("?raw_tp")
int reclaim_end(const void *unused)
{
	return on_reclaim(false);
}
