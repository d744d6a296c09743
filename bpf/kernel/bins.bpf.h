/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The counters that belong to a process or a thread: its cells and its bins. They last as long as
 * that owner, so a hook can remember their slots.
 */
#pragma once

#include "bpf/kernel/slots.bpf.h"

MAPPED_ARRAY(cells, struct core_cell)
MAPPED_ARRAY(bins, struct core_bin)

/*
 * By the index of a key: a list from each owner through its cells and bins, ending in 0. The loader
 * follows it to free them.
 */
MAPPED_ARRAY(next_owned, u64)

static __always_inline int owned_slot(enum core_table table, u32 owner, u32 view, u64 dimension)
{
	int slot = slot_find_or_add(table, owned_key(owner, view, dimension));
	u64 *first, *next;

	if (slot < SLOT_ADDED)
		return slot;
	slot -= SLOT_ADDED;
	first = next_owned_at(owner);
	next = next_owned_at(key_index(table, slot));
	if (first && next)
		*next = __sync_lock_test_and_set(first, key_index(table, slot));
	return slot;
}

/* The cell that @owner's time on @cpu goes to. */
__noinline int cell_for(u32 owner, u32 cpu)
{
	if (owner != NO_OWNER) {
		int slot = owned_slot(TABLE_CELLS, owner, VIEW_CPU, cpu);

		if (slot >= 0)
			return slot;
		lose(LOSS_ROWS);
	}
	return (int)(config.regions[TABLE_CELLS].size + cpu);
}

static __always_inline struct cpu_counters *buffer_after(struct core_cell *cell, u64 boundary)
{
	return &cell->buffer[boundary & BOUNDARY_BUFFER];
}

static __always_inline struct cpu_counters *buffer_before(struct core_cell *cell, u64 boundary)
{
	return &cell->buffer[boundary_closed_buffer(boundary)];
}

/* Finds or adds a bin. Returns its slot, or counts a loss and returns a negative number. */
__noinline int bin_for(u32 owner, u32 view, u64 dimension)
{
	int slot = owned_slot(TABLE_BINS, owner, view, dimension);

	if (slot < 0)
		lose(view_loss(VIEW_BUDGET));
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
