/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The core object's globals: the constants that the loader sets, and the state that both change. */
#pragma once

#include "account/loss.h"
#include "account/member.h"
#include "account/probe.h"
#include "account/sleep.h"
#include "account/spawn.h"
#include "account/yardstick.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/tables.h"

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
	u32 yardsticks;
	u32 clocks; /* calls are timed, so a thread's on-CPU clock must be right at any instant */
	u32 views;
	u32 wakeups;	   /* a view has NEEDS_WAKEUPS */
	u32 draws_holders; /* of long waits, whose shares are only wanted by group */
	u32 few_functions; /* few enough for each CPU to have its own parts for them */
	u32 steps;
	u32 counts;
	u32 spans;	    /* a view has NEEDS_SPANS */
	u32 sockets;	    /* they are hooked */
	u32 socket_kprobes; /* with kprobes, because the kernel lacks the tracepoints */
	u32 downstream;
	u32 runtimes; /* the loader looks for them */
	u32 function_spans;
	u32 syscall_spans;
	u32 turn_spans;
	u64 fentry_cookies[2][FENTRY_PAIRS];	 /* on entry, and on return */
	u64 syscall_cookies[2][PROBED_SYSCALLS]; /* the same, by number, for on_raw_syscall() */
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
	s32 timer_irq;	       /* the IRQ whose handler stands for hrtimer_interrupt, or -1 */
};

/* Scratch space for paths and arguments. Hooks that can interrupt each other have one each. */
enum core_scratch {
	SCRATCH_EXEC,
	SCRATCH_FAILED,
	SCRATCH_RENAME,
	SCRATCH_DISCOVER,
	SCRATCHES,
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
	u32 departed; /* the thread whose slice the latest switch closed, or SLOT_MISSING */
};
_Static_assert(sizeof(struct core_cpu) == 64, "each CPU is to have a cache line of its own");

#define IRQ_BOUNDARY (-2) /* no interrupt has this number */

/* The latest long call to a peer. If it has held up a reply, the same process sends that at once.
 */
struct long_call {
	u64 ended;
	u64 ns;
	u32 process;
	u32 endpoint;
};

struct core_state {
	u64 boundary; /* see account/boundary.h */
	u64 boundary_sched_clock;
	u64 sched_clock_lead; /* ktime minus the scheduler's clock, at the latest boundary */
	u64 own_namespace;
	u32 own_level;
	u32 own_tgid;
	u32 command_pid;   /* this process joins the target at its next exec */
	u64 started;	   /* the time of the first boundary, or 0 before it */
	u64 closing;	   /* the last boundary is about to be made */
	u64 sampler_dozes; /* see bpf/host/profile_sampler.c */
	u64 cgroup_id;	   /* of the cgroup that was last made at the target's path */
	/* Hooks often write the fields below, so they avoid the cache line that all hooks read. */
	u64 lost[LOSSES];
	u64 unseen_ns;	     /* the most on-CPU time that the lost switches can have hidden */
	u64 sleeper_moved;   /* see wakeups.bpf.h */
	u64 futex_unread;    /* a thread has been given LAST_FUTEX_UNREAD */
	u64 stack_added;     /* to TABLE_SLEEP_STACKS, since the loader last looked */
	u64 runtime_unknown; /* a process has slept often enough for another look */
	u64 backend_waits;   /* one of PostgreSQL's has, for a heavyweight lock */
	u64 unscanned;	     /* a process has joined, perhaps with sockets open */
	u64 joined;	     /* processes; this and the next two leave out those downstream */
	u64 exited;
	u64 ended;
	u64 uncollected[TABLE_THREADS + 1]; /* slots that wait for the loader */
	u64 orphaned; /* a slot has been set to KEY_ORPHAN since the loader last looked */
	u64 parts;    /* slots taken in TABLE_PARTS */
	struct unlogged_starts unlogged;
	struct yardstick_sums yardsticks[YARDSTICKS];
	u64 sighting_second;
	u64 sightings; /* of stalls, in that second */
	struct long_call long_call;
};
