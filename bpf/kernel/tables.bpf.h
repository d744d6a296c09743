/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The tables of processes and threads. */
#pragma once

#include "account/frames.h"
#include "bpf/kernel/bins.bpf.h"
#include "bpf/kernel/kernel.bpf.h"

/*
 * The only test that a non-member pays for. Each entry counts the processes in the table whose PID
 * has these low bits. It is a count and not a flag, because a PID can be reused before its previous
 * owner's last switch.
 */
#define FILTER_SIZE (1 << 17)
u32 filter[FILTER_SIZE] = {};

MAPPED_ARRAY(processes, struct core_process)
MAPPED_ARRAY(threads, struct core_thread)
ARRAY(thread_stacks, struct call_stack) /* by thread slot */

static __always_inline u32 *filter_of(u32 tgid)
{
	return &filter[tgid & (FILTER_SIZE - 1)];
}

static __always_inline bool maybe_member(const struct task_struct *task)
{
	return *filter_of(task->tgid);
}

static __always_inline struct core_process *process_of(const struct core_thread *thread)
{
	return thread ? processes_at(thread->process) : NULL;
}

/* NULL unless a view needs the threads' clocks. */
static __always_inline struct thread_clock *clock_at(u32 slot)
{
	struct core_thread *thread = config.clocks ? threads_at(slot) : NULL;

	return thread ? &thread->clock : NULL;
}

/* How long @process has been a member, within the run, at @time. It stands still in between. */
static __always_inline u64 member_clock(const struct core_process *process, u64 time)
{
	u64 started = READ_ONCE(state.started);

	if (unlikely(!started))
		return 0;
	return process->earlier_ns + sat_sub(min_u64(time, process->window.until),
					     max_u64(process->window.since, started));
}
