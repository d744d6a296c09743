/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a hit does for --chain, by the rules of account/chain.h, and for --count. */
#ifndef BPF_KERNEL_MARKS_BPF_H
#define BPF_KERNEL_MARKS_BPF_H

#include "account/frames.h"
#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/sums.bpf.h"
#include "bpf/kernel/tasks.bpf.h"

MAPPED_ARRAY(chains, struct chain_times) /* by thread slot */

/* A hook can be preempted, by procstat too. The loader waits for it before reading its buffer. */
static __always_inline u32 *hold_buffer(u32 *buffer)
{
	struct core_cpu *cpu = this_cpu();

	for (int attempt = 0; cpu && attempt < 2; attempt++) {
		u32 *writing = &cpu->writing[ *buffer = open_buffer()];

		__sync_fetch_and_add(writing, 1);
		if (*buffer == open_buffer() || attempt)
			return writing;
		__sync_fetch_and_add(writing, -1);
	}
	return NULL;
}

__noinline int record_stage(u32 slot, u64 stage, u32 buffer)
{
	const struct chain_times *times = chains_at(slot);

	if (times && stage < MAX_STEPS)
		latency_record((struct destination){ stage_subject(stage), false,
						     stage_scale(stage), &buffer },
			       (struct sample){ chain_stage_ns(times, config.steps, stage) });
	return 0;
}

/* All stages go to one buffer, so that they have the same count in every interval. */
__noinline int record_chain(u32 slot)
{
	u32 buffer = 0, *writing = hold_buffer(&buffer);

	for (u32 stage = 0; writing && stage < MAX_STEPS && stage < config.steps; stage++)
		record_stage(slot, stage, buffer);
	if (writing)
		__sync_fetch_and_add(writing, -1);
	return 0;
}

__noinline int move_chain(u32 slot, u64 cookie, u64 now)
{
	struct chain_times *times = chains_at(slot);
	struct core_extra *extra = extras_at(slot);
	struct chain_move move;

	if (!times || !extra)
		return 0;
	move = chain_advance(&extra->awaited, times, config.steps, cookie, now);
	if (move.completed)
		record_chain(slot);
	if (move.abandoned_at)
		latency_count(chain_subject(move.abandoned_at));
	if (move.started) {
		latency_count(chain_subject(0));
		chain_start(&extra->awaited, times, now);
	}
	return 0;
}

/* @steps is a call stack's `ended_steps`. */
static __always_inline void take_ended_steps(u32 slot, u64 steps, u64 now)
{
	for (int i = 0; i < MAX_ENDED_STEPS && steps; i++, steps >>= MAX_STEPS)
		move_chain(slot, (u16)steps, now);
}

/* A thread that exits abandons its chain. */
static __always_inline void abandon_chain(void)
{
	const struct task_struct *task = current_task();
	struct core_extra *extra = maybe_member(task) ? extras_at(thread_known(task)) : NULL;

	if (extra && extra->awaited) {
		latency_count(chain_subject(extra->awaited));
		extra->awaited = 0;
	}
}

PREEMPTIBLE_HOOK(on_chain_exit, sched_process_exit, abandon_chain(), abandon_chain())

__noinline int count_hit(u32 slot, u32 index)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;
	struct sum_value hit = { 1, task_comm(current_task()) };
	u32 buffer = 0, *writing = process ? hold_buffer(&buffer) : NULL;

	if (!writing)
		return 0;
	sum_add(buffer,
		&(struct sum_key){ .process = process->who,
				   .thread_id = thread->global_tid,
				   .tid = thread->tid,
				   .dimension = index,
				   .view = VIEW_COUNT },
		&hit);
	__sync_fetch_and_add(writing, -1);
	return 0;
}

static __always_inline void take_mark(u32 slot, const struct probe_hit *hit)
{
	if (config.steps)
		move_chain(slot, hit->cookie, hit->time);
	for (u32 index = 0; index < MAX_COUNTS && index < config.counts; index++)
		if (hit_index(hit->cookie & point_count(index)))
			count_hit(slot, index);
}

#endif
