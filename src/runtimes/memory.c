// SPDX-License-Identifier: MIT
#include "runtimes/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "target/mappings.h"
#include "target/pages.h"

#define LOWEST_ADDRESS 0x10000
#define ADDRESS_BITS 56
#define WAYS 8

struct block_request {
	u64 address;
	u64 pid;
};

static bool is_in_file(int proc, int tid, u64 address)
{
	const struct mapping *mapping;
	struct vec mappings = { 0 };
	bool found = false;

	mappings_read(proc, tid, &mappings);
	vec_for_each(mapping, &mappings)
		found |= mapping->inode && address >= mapping->start && address < mapping->end;
	vec_clear(&mappings, free);
	return found;
}

/*
 * A page that the process has not touched is read only from a file or from shared memory, as a
 * class of the JDK's archive may be; see target/pages.h. Unlike /proc/PID/mem, this call refuses a
 * device's memory.
 */
static bool read_by_thread(int proc, int tid, u64 address, u8 bytes[MEMORY_BLOCK])
{
	struct iovec here = { bytes, MEMORY_BLOCK }, there = { (void *)address, MEMORY_BLOCK };

	return (pages_touched(proc, tid, address, MEMORY_BLOCK, 1) ||
		is_in_file(proc, tid, address)) &&
	       process_vm_readv(tid, &here, 1, &there, 1, 0) == MEMORY_BLOCK;
}

/* Once the main thread has exited, only another thread leads to the process's memory. */
static int read_block(int proc, const void *opaque, FILE *out)
{
	const struct block_request *request = opaque;
	int pid = (int)request->pid, tid;
	u8 bytes[MEMORY_BLOCK];

	if (!read_by_thread(proc, pid, request->address, bytes) &&
	    ((tid = mappings_live_thread(proc, pid)) == pid ||
	     !read_by_thread(proc, tid, request->address, bytes)))
		return -EFAULT;
	fwrite(bytes, sizeof(bytes), 1, out);
	return 0;
}

static bool fetch_by_reader(struct memory *memory, struct memory_block *block)
{
	struct block_request request = { block->address, (u64)block->pid };
	struct reader_task task = { read_block, &request, sizeof(request),
				    READER_PROCESS(block->pid), "a process's memory" };
	struct reply reply;
	bool read = !reader_run(memory->reader, &task, &reply) && reply.size == MEMORY_BLOCK;

	if (read)
		memcpy(block->bytes, reply.bytes, MEMORY_BLOCK);
	free(reply.bytes);
	return read;
}

int memory_init(struct memory *memory, struct reader *reader)
{
	*memory = (struct memory){ fetch_by_reader, reader,
				   .blocks = calloc(CACHED_BLOCKS, sizeof(struct memory_block)) };
	return memory->blocks ? 0 : -ENOMEM;
}

void memory_release(struct memory *memory)
{
	free(memory->blocks);
}

/* Returns the cached block, or else the one of its set that was used longest ago. */
static struct memory_block *place_of(struct memory *memory, int pid, u64 address, bool *found)
{
	u64 hash = (address / MEMORY_BLOCK + (u64)pid) * 0x9e3779b97f4a7c15ULL;
	struct memory_block *set = &memory->blocks[(hash >> 32) % (CACHED_BLOCKS / WAYS) * WAYS];
	struct memory_block *oldest = set;

	for (struct memory_block *block = set; block < set + WAYS; block++) {
		*found = block->used > memory->forgotten && block->address == address &&
			 block->pid == pid;
		if (*found)
			return block;
		oldest = block->used < oldest->used ? block : oldest;
	}
	return oldest;
}

static const u8 *block_at(struct memory *memory, int pid, u64 address)
{
	bool found = false;
	struct memory_block *block = place_of(memory, pid, address, &found);

	if (!found) {
		if (!memory->fetches_left || address < LOWEST_ADDRESS || address >> ADDRESS_BITS)
			return NULL;
		memory->fetches_left--;
		block->address = address;
		block->pid = pid;
		block->readable = memory->fetch(memory, block);
	}
	block->used = ++memory->clock;
	return block->readable ? block->bytes : NULL;
}

bool memory_read(struct memory *memory, int pid, u64 address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		u64 offset = (address + done) % MEMORY_BLOCK;
		const u8 *bytes = block_at(memory, pid, address + done - offset);

		if (!bytes) {
			memset(out, 0, size);
			return false;
		}
		part = min_u64(size - done, MEMORY_BLOCK - offset);
		memcpy((u8 *)out + done, bytes + offset, part);
	}
	return true;
}
