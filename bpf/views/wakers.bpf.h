/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of --wakers. The programs in wakers_hooks.bpf.h do nearly all of its work. */
#pragma once

#include "account/wakers.h"
#include "bpf/kernel/spent.bpf.h"

struct wakers_thread {
	struct culprit latest; /* its latest waker, and what it sleeps on */
	u64 added_at;	       /* the `arrived_at` of its latest sleep that has been added */
};

ARRAY(wakers_threads, struct wakers_thread)

static __always_inline struct core_object *object_of(struct wakers_thread *thread)
{
	return (struct core_object *)thread->latest.object;
}

static __always_inline void wakers_on_new_thread(u32 slot)
{
	struct wakers_thread *thread = wakers_threads_at(slot);

	if (thread)
		__builtin_memset(thread, 0, sizeof(*thread));
}

static __always_inline void wakers_on_span_sleep(u32 slot, u32 kind, u64 ns)
{
	struct wakers_thread *thread = wakers_threads_at(slot);

	if (!thread)
		return;
	thread->latest.ns = ns;
	thread->latest.kind = kind;
	span_add_culprit(slot, CULPRIT_WAKER, &thread->latest);
}

static __always_inline void wakers_on_listing(u32 slot, struct core_sleeper *sleeper)
{
	struct wakers_thread *thread = wakers_threads_at(slot);

	if (thread)
		sleeper->object = *object_of(thread);
}
