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

static __always_inline void syscall_enter(u32 slot, enum syscall_abi abi, long number, u64 now)
{
	struct call_state *call = syscall_threads_at(slot);
	const struct core_thread *thread = threads_at(slot);
	struct span_thread *spans;

	if (call && thread)
		call_enter(call, abi, (u32)number, &thread->clock, now);
	spans = config.syscall_spans ? span_threads_at(slot) : NULL;
	if (spans)
		span_mark(spans, MARK_CALL, now);
}

/* The exec that makes a process a member counts as its first call, from that moment on. */
static __always_inline void syscall_on_joining_exec(u32 slot, u64 now)
{
	struct task_struct *task = current_task();

	syscall_enter(slot, syscall_abi(task), syscall_number(task_regs(task)), now);
}

static __always_inline void syscall_on_listing(u32 slot, struct core_sleeper *sleeper, u64 now)
{
	const struct call_state *call = syscall_threads_at(slot);

	if (call && call->phase == PHASE_INSIDE && call->entered < now) {
		sleeper->call = call_subject(call, 0);
		sleeper->call_ns = now - call->entered;
	}
}
