/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --syscalls: the call that each thread is in. */
#pragma once

#include "bpf/kernel/spent.bpf.h"

ARRAY(syscall_threads, struct call_state)

static __always_inline void syscall_on_new_thread(u32 slot)
{
	struct call_state *call = syscall_threads_at(slot);

	if (call)
		*call = (struct call_state){ 0 };
}

static __always_inline void syscall_enter(u32 slot, long number, u64 now)
{
	struct call_state *call = syscall_threads_at(slot);
	const struct thread_clock *clock = clock_at(slot);
	struct span_thread *spans = config.syscall_spans ? span_threads_at(slot) : NULL;

	if (call && clock)
		call_enter(call, syscall_abi(current_task()), (u32)number, clock, now);
	if (spans)
		span_mark(spans, MARK_CALL, now);
}

/* The exec that makes a process a member counts as its first call, from that moment on. */
static __always_inline void syscall_on_joining_exec(u32 slot, u64 now)
{
	syscall_enter(slot, syscall_number(task_regs(current_task())), now);
}

static __always_inline void syscall_on_listing(u32 slot, struct core_sleeper *sleeper, u64 now)
{
	const struct call_state *call = syscall_threads_at(slot);

	if (call && call->phase == PHASE_INSIDE && call->entered < now) {
		sleeper->call = call_subject(call, 0);
		sleeper->call_ns = now - call->entered;
	}
}
