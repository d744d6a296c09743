/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The layout of the tables that the hooks and the loader share. There are two kinds.
 *
 * A hot table is a mapped array of slots, found as account/slots.h describes. A hook can remember a
 * slot from one event to the next, and the loader reads it without a system call.
 *
 * The keyed table is a hash map for each buffer, for sums whose keys come and go. The loader
 * empties the one that a boundary has closed.
 *
 * Most figures are in hot tables, because:
 *
 * - a hook can remember a slot from one event to the next;
 * - nothing is allocated under the run-queue lock, where waking kswapd would deadlock;
 * - look-ups work inside interrupts, where task storage can fail on Linux 6.1.
 */
#pragma once

#include "account/boundary.h"
#include "account/budget.h"
#include "account/cpu.h"
#include "account/runtime.h"
#include "account/slots.h"
#include "account/slow.h"
#include "bpf/abi/thread.h"

enum core_table {
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_CELLS,
	TABLE_BINS,
	TABLE_PARTS,
	TABLE_SPAN_SUMS,
	TABLE_PATHS,
	TABLE_ENDPOINTS,
	TABLE_SLEEP_STACKS,
	TABLES,
};

/* One array has the keys of all hot tables, with a region for each. */
struct core_region {
	u32 base;
	u32 size; /* how many slots a search covers: a power of two */
	/* How many follow those. A hook computes their index, and they are never freed. */
	u32 fixed;
};

struct core_process {
	struct window window; /* its latest membership period */
	u64 earlier_ns;	      /* the length, within the run, of the periods before the latest */
	struct identity who;
	struct identity parent;
	union comm comm;
	u64 joined; /* when its first period began */
	u64 ended;
	u32 refs; /* one until it exits, and one for each thread in the table */
	u32 exited;
	s32 wait_status;
	u32 threads;	   /* how many threads it has had in the table */
	u32 owned_threads; /* how many of those have cells of their own that are not yet freed */
	u32 anonymous;	   /* it gets no row: its time goes to the overflow cells */
	u32 depth; /* how many calls it is downstream of the target; 0 for the target's own */
	struct runtime_hint runtime;
};

/*
 * Cells and bins belong to an owner, which is the index of a process's or a thread's key, and are
 * freed with it.
 */
#define NO_OWNER 0xffffffU

union owned_key {
	u64 word;
	struct {
		u64 dimension : 35;
		u64 view : 5; /* not 0, so that no key is KEY_FREE */
		u64 owner : 24;
	};
};

BPF_HOST_INLINE u64 owned_key(u32 owner, u32 view, u64 dimension)
{
	return (union owned_key){ .dimension = dimension, .view = view, .owner = owner }.word;
}

/* An owner's time on one CPU. Each CPU has a fixed cell, for time that has no owner or no room. */
struct core_cell {
	struct cpu_counters buffer[2];
};

/* A view's sums for one owner under one dimension. */
struct core_bin {
	u64 buffer[2][BIN_SUMS];
};

/*
 * A part of a distribution, for one CPU or shared by all. Its key is the subject, the part's index
 * and the shard, which is 1 + the CPU or 0. Parts are never freed.
 */
struct core_part {
	struct latency_part buffer[2];
};

#define SHARD_BITS 9
#define PART_BITS 7
#define SHARED_SHARD 0

BPF_HOST_INLINE u64 latency_key(u64 subject, u32 part, u32 shard)
{
	return (subject << PART_BITS | part) << SHARD_BITS | shard;
}

BPF_HOST_INLINE u64 latency_key_subject(u64 key)
{
	return key >> (PART_BITS + SHARD_BITS);
}

BPF_HOST_INLINE u32 latency_key_part(u64 key)
{
	return (key >> SHARD_BITS) & ((1U << PART_BITS) - 1);
}

/* Waits have a fixed part for each of these octaves in each shard. A longer one counts as the
 * longest. */
#define WAIT_OCTAVES 36
#define LONGEST_WAIT_NS ((1ULL << (BUCKET_BITS + WAIT_OCTAVES - 1)) - 1)

/* The sums of one subject's spans, or as many others of a subject. They are never freed. */
struct core_span_sums {
	struct span_sums buffer[2];
};

/* CPUs that add to a busy subject's sums are spread over shards, each of which has a slot. */
#define SUM_SHARDS 64
#define SUMS_VIEW_SHIFT (SUBJECT_BITS + 6)

BPF_HOST_INLINE u64 span_sums_key(u32 view, u64 subject, u32 shard)
{
	return (u64)view << SUMS_VIEW_SHIFT | (u64)shard << SUBJECT_BITS | subject;
}

#define SLEEP_STACK_SLOTS 2048
#define SLEEP_FRAMES 24 /* up to nine of them are the hook's own */

/*
 * A kernel stack that a thread has slept in. Its number is 1 + its slot, and follows the kind in
 * the dimension of a sleep's bin. Stacks are never freed. A fixed slot stands for each enum
 * runtime_lock, so that a sleep for one is told apart in the same way.
 */
struct core_sleep_stack {
	u64 frames[SLEEP_FRAMES]; /* from the innermost */
	u32 depth;		  /* written last, so it is 0 while the slot is being filled */
	u32 uninterruptible;
	/* The loader judges the stack, and sets the rest. */
	u16 stands_for; /* the number of the first stack with the same verdict; written last */
	u16 reason;	/* the enum sleep_reason that the stack shows, or 0 */
	u32 wchan;	/* the ledger's number for the function that explains the sleep, or 0 */
};

BPF_HOST_INLINE u32 stack_number_of_lock(enum runtime_lock lock)
{
	return SLEEP_STACK_SLOTS + lock + 1;
}

/* name_sleep_stack() fills `names` for the stack in `slot`. */
struct stack_naming {
	u32 slot;
	char names[SLEEP_FRAMES][64];
};

/* What a thread sleeps on. */
enum object_kind {
	OBJECT_NONE,
	OBJECT_FUTEX,	/* the id is an address */
	OBJECT_PIPE,	/* an inode's number */
	OBJECT_SOCKET,	/* an inode's number */
	OBJECT_PATH,	/* a slot in TABLE_PATHS */
	OBJECT_UNNAMED, /* a file that found no room there */
};

struct core_object {
	u64 id;
	u64 kind;
};

#define PATH_ROOM 256 /* no name begins past this */
#define PATH_NAME_SIZE 256

/* A path's names from the last to the first, each with its terminator. Paths are never freed. */
struct core_path {
	u32 size;
	u32 whole; /* the names reach the root */
	char names[PATH_ROOM + PATH_NAME_SIZE];
};

/* The kernel's form of a struct aggregate_key. An identity of all zeros is the idle task's. */
struct sum_key {
	struct identity process;
	struct identity peer;
	u32 thread_id; /* as in struct thread; 0 if the sum is not for one thread */
	u32 tid;
	struct core_object object;
	u64 dimension;
	u32 view;
	u32 has_peer;
};

struct sum_value {
	u64 sum;
	u64 count;
	union comm comm; /* the peer's name, or else the thread's */
};

/* What one run of take_sums() moves out of the closed buffer. */
#define SUM_BATCH 512

struct sum_batch {
	u64 count;
	struct sum_key keys[SUM_BATCH];
	struct sum_value values[SUM_BATCH];
};
