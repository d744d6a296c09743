/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sums whose keys come and go. The loader empties a buffer once a boundary has closed it. */
#ifndef BPF_KERNEL_PAIRS_BPF_H
#define BPF_KERNEL_PAIRS_BPF_H

#include "bpf/kernel/tables.bpf.h"

/* They are allocated up front, since hooks add to them under the run-queue lock. */
struct pair_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct pair_key);
	__type(value, struct pair_value);
} pairs_0 SEC(".maps"), pairs_1 SEC(".maps");

static __always_inline void pair_add(u64 buffer, const struct pair_key *key,
				     const struct pair_value *more)
{
	void *map = buffer ? (void *)&pairs_1 : (void *)&pairs_0;
	struct pair_value *value = bpf_map_lookup_elem(map, key);

	if (!value && !bpf_map_update_elem(map, key, more, BPF_NOEXIST))
		return;
	value = value ? value : bpf_map_lookup_elem(map, key);
	if (!value) {
		if (key->count)
			lose(LOSS_HITS);
		else
			lose(LOSS_BLAME);
		return;
	}
	__sync_fetch_and_add(&value->sum, more->sum);
	value->comm = more->comm;
}

MAPPED_ARRAY(pair_batches, struct pair_batch) /* only one */

static long take_pair(void *map, const struct pair_key *key, const struct pair_value *value,
		      struct pair_batch **into)
{
	struct pair_batch *batch = *into;
	u32 at = masked_index(batch->count, PAIR_BATCH);

	batch->keys[at] = *key;
	batch->values[at] = *value;
	bpf_map_delete_elem(map, key);
	return stop_if(++batch->count == PAIR_BATCH);
}

/*
 * The loader runs this instead of reading the map through bpf(2). During such a call the kernel
 * skips every kprobe and perf program on that CPU, also while the caller is preempted.
 */
SEC("?raw_tp")
int take_pairs(const void *unused)
{
	struct pair_batch *batch = pair_batches_at(0);

	if (!batch)
		return 0;
	batch->count = 0;
	if (state.boundary & BOUNDARY_BUFFER) {
		bpf_for_each_map_elem(&pairs_0, take_pair, &batch, 0);
		/* Keeps the two calls apart: the verifier wants one map at each. */
		barrier_var(batch);
	} else {
		bpf_for_each_map_elem(&pairs_1, take_pair, &batch, 0);
	}
	return 0;
}

#endif
