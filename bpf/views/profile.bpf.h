/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What --profile does at a switch: it notes which threads need a new sample. */
#pragma once

#include "bpf/kernel/tables.bpf.h"
#include "bpf/views/profile_abi.h"

MAPPED_ARRAY(profile_threads, struct profile_thread)
MAPPED_ARRAY(profile_marks, u64) /* a bit for each thread that the loader is to look at again */

static __always_inline void profile_mark(u32 slot)
{
	u64 *marks = profile_marks_at(slot / 64);

	if (marks)
		__sync_fetch_and_or(marks, 1ULL << slot % 64);
}

/* Sets the thread's `off_cpu` word, and tells the loader if that ends a held sample. */
static __always_inline void profile_change(u32 slot, u64 off_cpu, u64 at, u64 waited_ns)
{
	struct profile_thread *thread = profile_threads_at(slot);

	if (!thread ||
	    likely(!(__sync_lock_test_and_set(&thread->off_cpu, off_cpu) & OFF_CPU_HELD)))
		return;
	thread->waited_ns = waited_ns;
	__sync_lock_test_and_set(&thread->resumed, at | 1);
	profile_mark(slot);
}

static __always_inline void profile_on_switch_in(u32 slot, u64 at, u64 waited_ns)
{
	profile_change(slot, 0, at, waited_ns);
}

static __always_inline void profile_on_switch_out(u32 slot, u64 at)
{
	profile_change(slot, at << OFF_CPU_BITS | OFF_CPU, at, 0);
}

static __always_inline void profile_on_new_thread(u32 slot, u64 born)
{
	struct profile_thread *thread = profile_threads_at(slot);

	if (thread)
		thread->owed_activity = 0;
	profile_on_switch_out(slot, born);
	profile_mark(slot);
}
