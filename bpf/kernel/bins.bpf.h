/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Bins: a view's sums for one process or thread under one dimension. Unlike a keyed sum, a bin
 * lasts as long as its owner, so a hook can remember it and needs no hash map.
 */
#pragma once

#include "bpf/kernel/tables.bpf.h"

MAPPED_ARRAY(bins, struct core_bin)
MAPPED_ARRAY(last_bins, u64) /* by owner: the head of its list of bins */

/* Finds or adds a bin. Returns its slot, or counts a loss and returns a negative number. */
__noinline int bin_for(u32 owner, u32 view, u64 dimension)
{
	u64 key = bin_key(owner, view, dimension);
	int slot = slot_find(TABLE_BINS, key, 0);
	struct core_bin *bin;
	u64 *last;

	if (slot >= 0)
		return slot;
	slot = slot_reserve(TABLE_BINS, key, 0, 0);
	bin = bins_at(slot);
	last = last_bins_at(owner);
	if (!bin)
		lose(view_loss(VIEW_BUDGET));
	else if (last && !__sync_lock_test_and_set(&bin->listed, 1))
		bin->previous = __sync_lock_test_and_set(last, slot + 1);
	return slot;
}

/* One buffer's sums in the bin at @slot, or NULL. Any CPU may add to them, so use bin_add(). */
static __always_inline u64 *bin_sums(int slot, u64 buffer)
{
	struct core_bin *bin = bins_at(slot);

	return bin ? bin->buffer[buffer & BOUNDARY_BUFFER] : NULL;
}

static __always_inline void bin_add(u64 *sums, u32 index, u64 amount)
{
	__sync_fetch_and_add(&sums[masked_index(index, BIN_SUMS)], amount);
}
