/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --wakers. The programs in wakers_hooks.bpf.h do nearly all of its work. */
#pragma once

#include "account/wakers.h"
#include "bpf/kernel/tables.bpf.h"

struct wakers_thread {
	struct waker waker;	   /* of its latest wake-up */
	struct core_object object; /* what it sleeps on */
	u64 ended_ns;		   /* the length of a sleep that has ended, and is not added yet */
	u32 ended_kind;		   /* that sleep's kind, or 0 */
};

ARRAY(wakers_threads, struct wakers_thread)

static __always_inline void wakers_on_new_thread(u32 slot)
{
	struct wakers_thread *thread = wakers_threads_at(slot);

	if (thread)
		__builtin_memset(thread, 0, sizeof(*thread));
}

static __always_inline void wakers_on_sleep_end(u32 slot, u32 kind, u64 ns)
{
	struct wakers_thread *thread = wakers_threads_at(slot);

	if (thread) {
		thread->ended_kind = kind;
		thread->ended_ns = ns;
	}
}

static __always_inline void wakers_on_listing(u32 slot, struct core_sleeper *sleeper)
{
	const struct wakers_thread *thread = wakers_threads_at(slot);

	if (thread)
		sleeper->object = thread->object;
}
