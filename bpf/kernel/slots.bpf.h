/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds, adds and gives up slots in the hot tables, by the rules of account/slots.h. */
#pragma once

#include "bpf/kernel/state.bpf.h"

MAPPED_ARRAY(keys, u64)

static __always_inline u32 key_index(enum core_table table, u32 slot)
{
	return config.regions[table].base + slot;
}

static __always_inline u64 *slot_key(enum core_table table, u32 slot)
{
	return keys_at(key_index(table, slot));
}

static long try_slot(u32 attempt, struct slot_search *search)
{
	return stop_if(search_examine(search, keys_at(search_advance(search, attempt))));
}

/*
 * This is a global function, which the verifier walks once instead of at every call. That is why it
 * takes plain numbers. The verifier also walks a bpf_loop() only once, and not for each turn.
 */
__noinline int region_search(u32 base, u32 size, u64 key, u64 salt, u32 mode)
{
	struct slot_search search = search_begin(base, size, key, salt, mode);
	const u64 *held = keys_at(base + search.slot);

	if (likely(held && READ_ONCE(*held) == key))
		return mode == SEARCH_RESERVE ? SLOT_CONTESTED : (int)search.slot;
	bpf_loop(SLOT_ATTEMPTS, try_slot, &search, 0);
	return search_result(&search);
}

static __always_inline int table_search(enum core_table table, u64 key, u64 salt, u32 mode)
{
	return region_search(config.regions[table].base, config.regions[table].size, key, salt,
			     mode);
}

static __always_inline int slot_find(enum core_table table, u64 key, u64 salt)
{
	return table_search(table, key, salt, SEARCH_FIND);
}

/* Whether @key is in the first *@slot that it can use. It usually is, and a call costs 20 ns. */
static __always_inline bool first_slot_has(enum core_table table, u64 key, u64 salt, u32 *slot)
{
	const u64 *held;

	*slot = hash_below(key ^ salt, config.regions[table].size);
	held = slot_key(table, *slot);
	return likely(held && READ_ONCE(*held) == key);
}

/* slot_find() for the hot path. */
static __always_inline int slot_find_fast(enum core_table table, u64 key, u64 salt)
{
	u32 slot;

	return first_slot_has(table, key, salt, &slot) ? (int)slot : slot_find(table, key, salt);
}

/* The result has SLOT_ADDED for the one caller that added the slot. */
static __always_inline int slot_find_or_add(enum core_table table, u64 key)
{
	int slot = slot_find(table, key, 0);

	return slot >= 0 ? slot : table_search(table, key, 0, SEARCH_ADD);
}

/*
 * Takes a slot that no search finds until it is published. Two programs can reserve one key at
 * once, and the first may stay preempted for long. A hook cannot wait for it, so passes @insists,
 * which revokes the other reservation and takes a new slot.
 */
static __always_inline int slot_reserve(enum core_table table, u64 key, u64 salt, bool insists)
{
	int slot = table_search(table, key, salt, SEARCH_RESERVE);

	if (unlikely(slot == SLOT_CONTESTED) && insists) {
		/* KEY_BUSY cancels out of key ^ salt, so this tries the plain key's slots. */
		slot = slot_find(table, key | KEY_BUSY, salt ^ KEY_BUSY);
		key_revoke(slot < 0 ? NULL : slot_key(table, slot), key | KEY_BUSY);
		slot = table_search(table, key, salt, SEARCH_RESERVE);
	}
	return slot;
}

static __always_inline void slot_set(enum core_table table, u32 slot, u64 key)
{
	u64 *held = slot_key(table, slot);

	/* An exchange, for its barrier: the slot's contents must be seen before its key. */
	if (held)
		__sync_lock_test_and_set(held, key);
}

/* Passes a finished slot to the loader, which takes its counters and frees it. */
static __always_inline void slot_hand_over(enum core_table table, u32 slot)
{
	struct core_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	count(&state.uncollected[table]);
	if (!event) {
		slot_set(table, slot, KEY_ORPHAN);
		count(&state.orphaned);
		return;
	}
	slot_set(table, slot, KEY_ENDED);
	event->kind = CORE_SLOT_ENDED;
	event->thread = table == TABLE_THREADS;
	event->value = (s32)slot;
	bpf_ringbuf_submit(event, 0);
}

/*
 * While the loader is stopped or slow, finished slots pile up. Past this threshold a new process is
 * counted in the overflow cells and a new thread in its process's cells, and each frees its own
 * slot. So the totals stay complete however long the delay lasts.
 */
static __always_inline bool loader_is_behind(enum core_table table)
{
	return READ_ONCE(state.uncollected[table]) >
	       config.regions[table].size / 8 * (table == TABLE_THREADS ? 3 : 2);
}
