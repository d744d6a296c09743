/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Open addressing without locks, for hooks that cannot block. A table is an array of slots, and a
 * 64-bit key for each slot says who has it. The key of a process or a thread changes like this:
 *
 *   FREE        -> key | BUSY       a hook reserves the slot, and fills it
 *   key | BUSY  -> key              it publishes the slot, which searches now find
 *   key | BUSY  -> REVOKED          or another hook, which cannot wait, revokes the reservation
 *   key         -> REVOKED          the thread has ended, and one hook takes its slot
 *   any of them -> FREE             the hook that has the slot frees it, if it owns no counters
 *               -> ENDED or ORPHAN  or else hands it to the loader, which takes them and frees it
 *
 * A slot of counters needs no filling, so its key goes straight from FREE to any 64 bits and back.
 */
#pragma once

#include "account/types.h"

#define KEY_FREE 0ULL
#define KEY_BUSY (1ULL << 62)	/* a flag: the slot is being filled */
#define KEY_REVOKED KEY_BUSY	/* a hook still has the slot, but no search finds it */
#define KEY_ENDED (2ULL << 62)	/* finished; an event tells the loader to collect it */
#define KEY_ORPHAN (3ULL << 62) /* finished, but that event was lost */

BPF_HOST_INLINE bool key_is_published(u64 key)
{
	return key != KEY_FREE && key < KEY_BUSY;
}

BPF_HOST_INLINE bool key_is_finished(u64 key)
{
	return key == KEY_ENDED || key == KEY_ORPHAN;
}

/* Makes a reserved slot visible. False if the reservation was revoked: the caller then frees it. */
BPF_HOST_INLINE bool key_publish(u64 *held, u64 key)
{
	return held && __sync_val_compare_and_swap(held, key | KEY_BUSY, key) == (key | KEY_BUSY);
}

/* Hides a slot that has @key from every search. Of two callers, only one gets true. */
BPF_HOST_INLINE bool key_revoke(u64 *held, u64 key)
{
	return held && __sync_val_compare_and_swap(held, key, KEY_REVOKED) == key;
}

/* A hash of @key, from 0 to @limit - 1. It depends on all of the key's bits. */
BPF_HOST_INLINE u32 hash_below(u64 key, u32 limit)
{
	return (key * 0x9e3779b97f4a7c15ULL >> 32) * limit >> 32;
}

#define SLOT_ATTEMPTS 32 /* how many slots a key can use */

/* A search gives a slot or one of these, which as an index are past the end of any array. */
#define SLOT_MISSING (-1)
#define SLOT_CONTESTED (-2) /* another hook has the key, or has reserved it */

#define SLOT_ADDED (1 << 30) /* a flag on a slot that a SEARCH_ADD has taken */

/* What a search does at a free slot. */
enum search_mode {
	SEARCH_FIND,	    /* passes it, because it may have been freed since the key was added */
	SEARCH_UNTIL_FREE,  /* gives up, in a table whose slots are never freed */
	SEARCH_RESERVE = 2, /* takes it, and hides it until key_publish() */
	SEARCH_OVER = 4,    /* not a mode to begin with: `slot` is the result */
	SEARCH_ADD = SLOT_ADDED, /* takes it */
};

/* This is small, because it is on the deepest stack of most programs. */
struct slot_search {
	u64 key;
	u32 mode;
	u32 base; /* the index of the table's first key, in the array of all tables' keys */
	u32 mask;
	u32 slot; /* the latest one tried */
};

/* @size is a power of two. @salt moves the slot at which the search begins. */
BPF_HOST_INLINE struct slot_search search_begin(u32 base, u32 size, u64 key, u64 salt, u32 mode)
{
	return (struct slot_search){ key, mode, base, size - 1, hash_below(key ^ salt, size) };
}

/* Moves to the slot for @attempt, which counts up from 0. Returns the index of that slot's key. */
BPF_HOST_INLINE u32 search_advance(struct slot_search *search, u32 attempt)
{
	search->slot = (search->slot + attempt) & search->mask;
	return search->base + search->slot;
}

BPF_HOST_INLINE bool search_end(struct slot_search *search, u32 result)
{
	search->slot = result;
	search->mode = SEARCH_OVER;
	return true;
}

/*
 * Looks at that key, and returns whether the search is over. Two hooks that add one key try the
 * same slots in order, so the second finds the first's, unless an earlier slot was freed in
 * between.
 */
BPF_HOST_INLINE bool search_examine(struct slot_search *search, u64 *held)
{
	u64 busy = (search->mode & SEARCH_RESERVE) * (KEY_BUSY / SEARCH_RESERVE);
	u64 was = held ? READ_ONCE(*held) : KEY_ENDED;

	if (was == KEY_FREE) {
		if (search->mode <= SEARCH_UNTIL_FREE)
			return search->mode == SEARCH_UNTIL_FREE;
		was = __sync_val_compare_and_swap(held, KEY_FREE, search->key | busy);
		if (was == KEY_FREE)
			return search_end(search, search->slot | (search->mode & SLOT_ADDED));
	}
	return (was & ~busy) == search->key &&
	       search_end(search, busy ? (u32)SLOT_CONTESTED : search->slot);
}

BPF_HOST_INLINE int search_result(const struct slot_search *search)
{
	return search->mode == SEARCH_OVER ? (int)search->slot : SLOT_MISSING;
}
