/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The keyed table: a hash map of sums for each buffer. The loader empties the closed one. */
#pragma once

#include "bpf/kernel/state.bpf.h"

/* The maps are preallocated, because hooks add to them under the run-queue lock. */
struct sum_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct sum_key);
	__type(value, struct sum_value);
} sums_0 SEC(".maps"), sums_1 SEC(".maps");

/* @view is the one in @key, as a constant, which the verifier needs for an index. */
static __always_inline void sum_add(enum view_id view, u64 buffer, const struct sum_key *key,
				    const struct sum_value *more)
{
	void *map = buffer ? (void *)&sums_1 : (void *)&sums_0;
	struct sum_value *value = bpf_map_lookup_elem(map, key);

	if (!value && !bpf_map_update_elem(map, key, more, BPF_NOEXIST))
		return;
	value = value ? value : bpf_map_lookup_elem(map, key);
	if (!value) {
		lose(view_loss(view));
		return;
	}
	__sync_fetch_and_add(&value->sum, more->sum);
	if (more->count)
		__sync_fetch_and_add(&value->count, more->count);
	value->comm = more->comm;
}

MAPPED_ARRAY(sum_batches, struct sum_batch) /* has one element */

static long take_sum(void *map, const struct sum_key *key, const struct sum_value *value,
		     struct sum_batch **into)
{
	struct sum_batch *batch = *into;
	u32 at = masked_index(batch->count, SUM_BATCH);

	batch->keys[at] = *key;
	batch->values[at] = *value;
	bpf_map_delete_elem(map, key);
	return stop_if(++batch->count == SUM_BATCH);
}

/*
 * The loader runs this instead of reading the map through bpf(2). During such a call the kernel
 * skips every kprobe and perf program on that CPU, also while the caller is preempted.
 */
SEC("?raw_tp")
int take_sums(const void *unused)
{
	struct sum_batch *batch = sum_batches_at(0);

	if (!batch)
		return 0;
	batch->count = 0;
	if (state.boundary & BOUNDARY_BUFFER) {
		bpf_for_each_map_elem(&sums_0, take_sum, &batch, 0);
		/* Keeps the two calls apart: the verifier wants one map at each. */
		barrier_var(batch);
	} else {
		bpf_for_each_map_elem(&sums_1, take_sum, &batch, 0);
	}
	return 0;
}
