/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the core BPF object and its loader share. docs/design.md describes the protocol. */
#pragma once

#include "account/budget.h"
#include "account/cpu.h"
#include "account/frames.h"
#include "account/loss.h"
#include "account/member.h"
#include "account/sleep.h"
#include "account/span.h"
#include "account/spawn.h"
#include "bpf/thread.h"

/*
 * Processes, threads and cells live in arrays, so that a hook can remember an index from one event
 * to the next and the loader can read them without a system call. A cell holds the counters of one
 * process or thread on one CPU. One array of keys, with a region for each table, says which slots
 * are taken and by whom.
 */
enum core_table {
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_CELLS,
	TABLE_BINS,
	TABLE_PATHS,
	TABLES,
};

struct core_region {
	u32 base;
	u32 size; /* a power of two */
};

#define KEY_FREE 0ULL
#define KEY_BUSY (1ULL << 62)	/* a flag: the slot is being filled */
#define KEY_REVOKED KEY_BUSY	/* still being filled, but its reservation is cancelled */
#define KEY_ENDED (2ULL << 62)	/* finished; an event tells the loader to collect it */
#define KEY_ORPHAN (3ULL << 62) /* finished, but that event was lost */
#define SLOT_PROBES 32

/* The slot that a key tries at its nth attempt. */
BPF_HOST_INLINE u32 slot_probe(u64 key, u32 attempt, u32 size)
{
	return ((u32)((key * 0x9e3779b97f4a7c15ULL) >> 40) + attempt * (attempt + 1) / 2) &
	       (size - 1);
}

/* A cell's owner is the index of a process's or a thread's key. */
#define NO_OWNER (~0U)

BPF_HOST_INLINE u64 cell_key(u32 owner, u32 cpu)
{
	return ((u64)owner + 1) << 32 | cpu;
}

BPF_HOST_INLINE u32 cell_key_owner(u64 key)
{
	return (u32)(key >> 32) - 1;
}

BPF_HOST_INLINE u32 cell_key_cpu(u64 key)
{
	return (u32)key;
}

/* A bin has the same owners as a cell. Its dimension has up to 35 bits, and its view is not 0. */
#define BIN_VIEW_SHIFT 35
#define BIN_OWNER_SHIFT 40

BPF_HOST_INLINE u64 bin_key(u32 owner, u32 view, u64 dimension)
{
	return (u64)(owner + 1) << BIN_OWNER_SHIFT | (u64)view << BIN_VIEW_SHIFT | dimension;
}

BPF_HOST_INLINE u32 bin_key_owner(u64 key)
{
	return (u32)(key >> BIN_OWNER_SHIFT) - 1;
}

BPF_HOST_INLINE u32 bin_key_view(u64 key)
{
	return (u32)(key % (1ULL << BIN_OWNER_SHIFT) >> BIN_VIEW_SHIFT);
}

BPF_HOST_INLINE u64 bin_key_dimension(u64 key)
{
	return key % (1ULL << BIN_VIEW_SHIFT);
}

struct core_bin {
	u64 buffer[2][BIN_SUMS];
	u32 previous; /* 1 + the slot of the bin that its owner got before it, or 0 */
	u32 listed;   /* it is in that list */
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
	u32 owned_threads; /* how many of those were given cells of their own */
	u32 anonymous;	   /* it gets no row: its time goes to the overflow cells */
};

/*
 * A part of a distribution, for one CPU or shared by all. Its key is the subject, the part's index
 * and the shard, which is 1 + the CPU or 0. Parts are never freed.
 */
struct core_latency {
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

/* Waits have a part for each of these octaves in each shard. A longer one counts as the longest. */
#define WAIT_OCTAVES 36
#define LONGEST_WAIT_NS ((1ULL << (BUCKET_BITS + WAIT_OCTAVES - 1)) - 1)

/* The key of a call stack that is not a thread's own, or of a frame or a mark on any stack. */
struct stack_key {
	u64 process;
	u64 stack;
	u64 depth; /* 0 for the stack itself */
};

/* What a thread sleeps on. */
enum object_kind {
	OBJECT_NONE,
	OBJECT_FUTEX,	/* the id is an address */
	OBJECT_PIPE,	/* an inode's number */
	OBJECT_SOCKET,	/* likewise */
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
	u32 taken;
	u32 size;
	u64 whole; /* the names reach the root */
	char names[PATH_ROOM + PATH_NAME_SIZE];
};

/* What list_sleepers() writes. The fields are those of struct sleeper. */
struct core_sleeper {
	struct identity who;
	union comm comm;
	struct core_object object;
	u64 for_ns;
	u64 call;
	u64 call_ns;
	u64 link; /* see struct futex_waiter */
	u64 slot;
	u32 kind;
	u32 tid;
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

/* Time before a boundary goes to one buffer and time after it to the other. Both only grow. */
struct core_cell {
	struct cpu_counters buffer[2];
};

/* Locks on per-CPU resources, for the hooks that can be preempted. */
enum core_lock {
	LOCK_EXEC_SCRATCH,
	LOCK_FAILED_SCRATCH,
	LOCK_RENAME_SCRATCH,
	LOCK_SYSCALL_PARTS,
	LOCK_FUNCTION_PARTS,
	LOCKS,
};

struct core_cpu {
	u64 task; /* the key of the thread whose slice is open, or 0 */
	u64 slice;
	u32 cell;
	u32 process;
	u32 thread;
	u32 writing[2];	 /* by buffer: how many hooks are in the middle of a batch */
	u32 member_seen; /* a member was found running here, perhaps with no slice open */
	u32 locks[LOCKS];
	u32 departed; /* the slot of the member's thread that left last, or SLOT_MISSING */
};
_Static_assert(sizeof(struct core_cpu) == 64, "each CPU is to have a cache line of its own");

#define IRQ_BOUNDARY (-2) /* no interrupt has this number */

/* The latest boundary, in one word so that a hook never sees half of one. */
#define BOUNDARY_BUFFER 1ULL /* the buffer that time after the boundary goes to */
#define BOUNDARY_OPEN 2ULL   /* the other buffer is still being charged */
#define BOUNDARY_BITS 2

struct core_state {
	u64 boundary;
	u64 boundary_sched_clock;
	u64 sched_clock_lead; /* ktime minus the scheduler's clock, at the latest boundary */
	u64 own_namespace;
	u32 own_level;
	u32 own_tgid;
	u32 command_pid; /* this process joins the target at its next exec */
	u32 timer_irq_used;
	u64 started;	   /* the time of the first boundary, or 0 before it */
	u64 closing;	   /* the last boundary is about to be made */
	u64 sampler_dozes; /* see bpf/host/profile_sampler.c */
	u64 cgroup_id;	   /* of the cgroup that was last made at the target's path */
	/* Hooks often write the fields below, so they avoid the cache line that all hooks read. */
	u64 lost[LOSSES];
	u64 unseen_ns;	   /* the most on-CPU time that the lost switches can have hidden */
	u64 sleeper_moved; /* see wakeups.bpf.h */
	u64 futex_unread;  /* a thread has been given LAST_FUTEX_UNREAD */
	u64 joined;	   /* processes */
	u64 exited;
	u64 ended;
	u64 uncollected[TABLE_THREADS + 1]; /* slots that wait for the loader */
	u64 orphans;			    /* slots ever set to KEY_ORPHAN */
	u64 latencies;			    /* slots taken */
	struct unlogged_starts unlogged;
};

/*
 * An fentry or fexit program is bound to one kernel function when it is loaded. The object has this
 * many of each, and any further functions get kprobes.
 */
#define FENTRY_PAIRS 16

#define PROBED_SYSCALLS 512

/*
 * A uprobe or a kprobe is attached with a tag: the probe's index in the plan, and in the high half
 * its attachment, which is one of these.
 */
enum attachment {
	ATTACHED_FOR_ALL,	   /* in the kernel, in procstat, or with --probe-all */
	ATTACHED_WIDE,		   /* file-wide, until an outsider runs the file */
	ATTACHED_TO_CLEAR,	   /* only to be detached; see bpf/host/confine.c */
	FIRST_CONFINED_ATTACHMENT, /* from here on, each is confined to one process */
};

#define ATTACHMENT_SHIFT 32

struct coverage_state {
	u32 outsider_seen; /* a file-wide probe has fired in a non-member */
	u32 narrowing;	   /* a probe can be attached both file-wide and to a member */
};

enum coverage_news {
	NEWS_MEMBERSHIP,      /* the process may have joined or left the target, or exited */
	NEWS_THREAD_EXITED,   /* its main thread has exited, or another after that one */
	NEWS_THREAD_EXECED,   /* a thread other than its main one has made an exec */
	NEWS_OUTSIDER_FORKED, /* it has forked a non-member */
	NEWS_OUTSIDER_SEEN,   /* only wakes the loader */
};

/* What bpf/kernel/coverage.bpf.h tells the loader about a process in the table. */
struct coverage_event {
	u64 time;
	struct identity who;
	struct window window; /* closed if the process has exited */
	u32 slot;
	u32 tid;
	u64 news;
};

/* The target's cgroup, as in target/cgroup.h. Tracepoints truncate a path to the same size. */
struct core_cgroup {
	u64 top_id;
	u32 depth;
	u32 length;
	char path[TRACED_PATH_SIZE];
};

struct core_config {
	struct member_rule rule;
	struct core_cgroup cgroup;
	u16 names_starting_with[256];
	u8 name_lengths[MAX_NAMES];
	u32 longest_name; /* bounds a loop, which the verifier follows turn by turn */
	struct core_region regions[TABLES];
	u32 threads;
	u32 args;
	u32 clocks; /* threads have on-CPU clocks */
	u32 views;
	u32 wakeups;	   /* a view has NEEDS_WAKEUPS */
	u32 few_functions; /* few enough for each CPU to have its own parts for them */
	u32 steps;
	u32 counts;
	u32 spans; /* a view has NEEDS_SPANS */
	u32 function_spans;
	u32 syscall_spans;
	u64 slow_ns;
	u64 fentry_cookies[2][FENTRY_PAIRS];	 /* on entry, and on return */
	u64 syscall_cookies[2][PROBED_SYSCALLS]; /* the same, by number, for on_raw_syscall() */
	u32 latency_bits;			 /* the table has 1 << this many slots */
	struct linear_scale scales[SCALES];
	struct call_classes classes;
	s64 preempt_count_offset; /* on x86: from a CPU's run queue */
	u32 hardirq_mask;	  /* the bits of preempt_count that an interrupt or an NMI sets */
	u32 wait_shards;  /* how many shards of waits the CPUs share, or 0 if each has its own */
	u32 always_false; /* a false value that the compiler cannot see */
	u32 tick_ns;
	u32 perf_hooks; /* the hooks of bpf/host/preemption.h are attached through perf events */
	u32 preemptible_hooks; /* those hooks are attached directly, and can be preempted */
	u32 nested;	       /* procstat is inside a PID namespace */
	u32 locked_down;       /* memory can only be read through typed pointers */
	u32 discovers;	       /* members are recognised as they use a CPU */
	s32 timer_irq;	       /* the IRQ whose handler can stand for hrtimer_interrupt, or -1 */
};

/* Scratch space for paths and arguments. Hooks that can interrupt each other have one each. */
enum core_scratch {
	SCRATCH_EXEC,
	SCRATCH_FAILED,
	SCRATCH_RENAME,
	SCRATCH_DISCOVER,
	SCRATCHES,
};

enum core_event_kind {
	CORE_SPAWN,
	CORE_EXEC,
	CORE_EXIT,
	CORE_SPAN,
	CORE_PROCESS_ENDED,
	CORE_THREAD_ENDED,
	CORE_SLEEPER_MOVED, /* this and the rest only wake the loader */
	CORE_CGROUP_MADE,   /* likewise: a new cgroup may be the target, but the hook cannot tell */
	CORE_MEMBER_SLEPT,  /* likewise: the sampler of --profile is needed again */
};

/* An exec's path and then its arguments follow this, each with its terminator. */
struct core_event {
	u64 time;
	struct identity who;
	struct identity child; /* for a new thread, only the pid is set */
	union comm comm;
	s32 value; /* errno, wait status or slot */
	u16 path_size;
	u16 args_size;
	u8 kind;
	u8 call;
	u8 thread;
	u8 child_member;
	u8 mention;
	u8 name; /* 1 + the index of a name that the arguments contain, or 0 */
	u8 truncated;
	u8 anonymous;
};

/* Of this event, only the kind and the time are set. */
struct core_span_event {
	struct core_event event;
	struct logged_span logged;
};
