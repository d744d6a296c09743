/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --count: each hit adds one to a sum for its thread and its probe. */
#pragma once

#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/sums.bpf.h"
#include "bpf/kernel/tables.bpf.h"

__noinline int count_hit(u32 slot, u32 index)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	struct sum_value hit = { .sum = 1, .comm = task_comm(current_task()) };
	struct tally_batch batch = { 0 };

	/*
	 * Linux 6.1 verifies a global function even if nothing can call it. With the view off, the
	 * sum maps may not exist, so this test must make the rest dead code.
	 */
	if (!view_is_on(VIEW_COUNT) || !thread || !process)
		return 0;
	tally_begin(&batch);
	sum_add(VIEW_COUNT, batch.buffer,
		&(struct sum_key){ .process = process->who,
				   .thread_id = thread->global_tid,
				   .tid = thread->tid,
				   .dimension = index,
				   .view = VIEW_COUNT },
		&hit);
	tally_end(&batch);
	return 0;
}

__noinline int count_on_point(u32 slot, u64 cookie)
{
	for (u32 index = 0; index < MAX_COUNTS && index < config.counts; index++)
		if (hit_index(cookie & point_count(index)))
			count_hit(slot, index);
	return 0;
}
