// SPDX-License-Identifier: MIT
#include "runtimes/runtime.h"

#include "util/duration.h"

#define MAX_MEMO_BYTES (16 << 20)
#define MEMO_OVERHEAD 64
#define MEMO_LIFE_NS (30 * NS_PER_S) /* code is unloaded, and its address is used again */
#define MEMO_SORTS 8

char *runtime_string(const struct runtime *runtime, u64 address, char *out, size_t size)
{
	memset(out, 0, size);
	for (size_t at = 0; at + 1 < size; at++)
		if (!runtime_read(runtime, address + at, out + at, 1) || !out[at])
			break;
	return out;
}

void *memo_find(const struct runtime *runtime, u32 sort, u64 address)
{
	return map_get(&runtime->store->memos, runtime->serial * MEMO_SORTS + sort, address);
}

void *memo_add(const struct runtime *runtime, u32 sort, u64 address, size_t size)
{
	struct runtime_store *store = runtime->store;
	u64 key = runtime->serial * MEMO_SORTS + sort;

	free(map_remove(&store->memos, key, address));
	store->memo_bytes += size + MEMO_OVERHEAD;
	return map_find_or_add(&store->memos, key, address, NULL, size);
}

void runtime_store_begin(struct runtime_store *store, u32 blocks)
{
	store->now = clock_ns(CLOCK_MONOTONIC);
	memory_allow(&store->memory, blocks);
	if (store->memo_bytes < MAX_MEMO_BYTES && store->now - store->memos_began < MEMO_LIFE_NS)
		return;
	map_clear(&store->memos, free);
	store->memo_bytes = 0;
	store->memos_began = store->now;
}

void runtime_store_release(struct runtime_store *store)
{
	map_clear(&store->memos, free);
	memory_release(&store->memory);
}
