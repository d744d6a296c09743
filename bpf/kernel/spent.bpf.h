/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Each thread's counters for its spans, by the rules of account/span.h. The inline functions do
 * nothing unless `config.spans` is set. Test it before calling the others, to save the call.
 */
#pragma once

#include "account/turn_span.h"
#include "bpf/kernel/tables.bpf.h"

ARRAY(span_threads, struct span_thread)
ARRAY(turn_threads, struct turn_thread)
ARRAY(span_holders, struct culprits) /* these two are by thread, with --blame and --wakers */
ARRAY(span_wakers, struct culprits)

MAPPED_ARRAY(span_sums, struct core_span_sums)

/*
 * Finds or adds the slot for a span_sums_key(), or counts a loss and returns a negative number. Its
 * callers have no frame to spare for region_search().
 */
__noinline int span_sums_for(u64 key)
{
	struct slot_search search =
		search_begin(config.regions[TABLE_SPAN_SUMS].base,
			     config.regions[TABLE_SPAN_SUMS].size, key, 0, SEARCH_ADD);
	int slot;

	bpf_loop(SLOT_ATTEMPTS, try_slot, &search, 0);
	slot = search_result(&search);
	if (slot >= 0)
		return slot & ~SLOT_ADDED;
	lose(LOSS_CALLS);
	return slot;
}

/* NULL unless a view needs spans. */
static __always_inline struct span_thread *span_thread_of(u32 slot)
{
	return config.spans ? span_threads_at(slot) : NULL;
}

static __always_inline struct turn_thread *turn_thread_of(u32 slot)
{
	return config.turn_spans ? turn_threads_at(slot) : NULL;
}

static __always_inline void span_add_spent(u32 slot, enum spent_part part, u64 ns)
{
	struct span_thread *thread = span_thread_of(slot);

	if (thread)
		spent_add(&thread->spent, part, ns);
}

/*
 * A boundary has found that the thread has been asleep for @ns. A new thread's slot gets 0, and
 * needs no more clearing, because the counters only grow, and marks and culprits go by time.
 */
static __always_inline void span_note_open_sleep(u32 slot, u32 kind, u64 ns)
{
	struct span_thread *thread = span_thread_of(slot);

	if (!thread)
		return;
	thread->open_sleep_kind = kind;
	thread->open_sleep_ns = ns;
}

/* Counts the sleep that began at @from. Returns false if it has been counted already. */
__noinline int span_add_sleep(u32 slot, u32 kind, u64 from, u64 ns)
{
	struct span_thread *thread = span_thread_of(slot);

	if (!thread || __sync_lock_test_and_set(&thread->counted_sleep, from) == from)
		return false;
	thread->open_sleep_ns = 0;
	spent_add_sleep(&thread->spent, kind, ns);
	return true;
}

static __always_inline struct culprits *culprits_of(u32 slot, enum culprit_role role)
{
	if (role == CULPRIT_HOLDER)
		return view_is_on(VIEW_BLAME) ? span_holders_at(slot) : NULL;
	return view_is_on(VIEW_WAKERS) ? span_wakers_at(slot) : NULL;
}

__noinline int span_add_culprit(u32 slot, enum culprit_role role, struct culprit *culprit)
{
	const struct span_thread *thread = span_thread_of(slot);
	struct culprits *culprits = thread ? culprits_of(slot, role) : NULL;

	if (!thread || !culprits || !culprit)
		return 0;
	culprit->since = bpf_ktime_get_ns();
	culprits_add(culprits, culprit, thread);
	return 0;
}
