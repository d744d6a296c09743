/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --profile: which threads have a held sample, and which need a new one. */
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

/* Tells the loader that a held sample has ended, at the thread's latest switch-in. */
static __always_inline void profile_release(u32 slot)
{
	struct profile_thread *profile = profile_threads_at(slot);
	const struct core_thread *thread = threads_at(slot);

	if (!profile || !thread || !__sync_lock_test_and_set(&profile->held, 0))
		return;
	profile->waited_ns = thread->ended_wait_ns;
	__sync_lock_test_and_set(&profile->resumed, thread->arrived_at | 1);
	profile_mark(slot);
}

static __always_inline void profile_on_new_thread(u32 slot)
{
	struct profile_thread *profile = profile_threads_at(slot);

	if (profile)
		profile->owed_activity = 0;
	profile_release(slot);
	profile_mark(slot);
}
