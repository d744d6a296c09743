/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sums whose keys come and go. The loader empties a bank once a cut has closed it. */
#ifndef BPF_PAIRS_BPF_H
#define BPF_PAIRS_BPF_H

#include "bpf/tables.bpf.h"

/* They are allocated up front, since hooks add to them under the run-queue lock. */
struct pair_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct pair_key);
	__type(value, struct pair_value);
} pairs_0 SEC(".maps"), pairs_1 SEC(".maps");

static __always_inline void pair_add(u64 bank, const struct pair_key *key,
				     const struct pair_value *more)
{
	void *map = bank ? (void *)&pairs_1 : (void *)&pairs_0;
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

#endif
