/* SPDX-License-Identifier: MIT */
/*
 * Reads a target's memory, which is untrusted and changes meanwhile. A read can wait for a file
 * system or for the target's mmap_lock, so the reader makes it.
 */
#pragma once

#include "target/reader.h"

#define MEMORY_BLOCK 4096U
#define CACHED_BLOCKS 256

struct memory_block {
	u64 address;
	u64 used; /* on the cache's clock */
	int pid;
	bool readable;
	u8 bytes[MEMORY_BLOCK];
};

/* One serves all processes. */
struct memory {
	/* Fills the block's bytes, or returns false. A test puts a made-up process here. */
	bool (*fetch)(struct memory *memory, struct memory_block *block);
	struct reader *reader;
	u64 clock;
	u64 forgotten;
	u32 fetches_left;
	struct memory_block *blocks;
};

/* Returns 0 or -ENOMEM. */
int memory_init(struct memory *memory, struct reader *reader);
void memory_release(struct memory *memory);

/* What has been read so far is not used again. */
static inline void memory_forget(struct memory *memory)
{
	memory->forgotten = memory->clock;
}

/* Bounds a piece of work: once it has fetched this many blocks, any further one is unreadable. */
static inline void memory_allow(struct memory *memory, u32 blocks)
{
	memory->fetches_left = blocks;
}

/* If the read fails, it zeroes @out and returns false. */
bool memory_read(struct memory *memory, int pid, u64 address, void *out, size_t size);
