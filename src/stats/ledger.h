/* SPDX-License-Identifier: MIT */
/* All that a run has counted so far. The source writes it, and the views only read it. */
#pragma once

#include "account/loss.h"
#include "account/spawn.h"
#include "account/span.h"
#include "account/yardstick.h"
#include "stats/aggregate.h"
#include "stats/call_tree.h"
#include "stats/endpoint.h"
#include "stats/group.h"
#include "stats/limit.h"
#include "stats/resources.h"
#include "stats/sleeper.h"
#include "stats/profile_stacks.h"
#include "util/bitset.h"

#define CPU_UNKNOWN (~0U)

/* What the run finds out about the probes of its plan. */
struct probe_results {
	u64 trap_ns[TRAP_NONE];	      /* what each kind of trap costs on this machine */
	struct bitset kretprobes;     /* the kernel functions, by index, that did not get fexit */
	struct bitset loaded_files;   /* the files, by index, that a member was seen to load */
	struct bitset replaced_files; /* those of which a member runs another version */
	u64 mappings_read_to; /* the id of the newest process whose mappings have been read */
};

/* The state of stats/compact.c. */
struct compaction {
	u64 exited_members;
	u64 exited_non_members;
	u64 exited_threads;
	size_t size;	      /* of the ledger, after it was last compacted */
	struct map rollups;   /* the rollups, by name */
	struct group *exited; /* the group EXITED_NAME, once there is one */
};

struct cpu_split {
	u64 user_ns;
	u64 system_ns;
};

/* A logged span. It outlasts its process's compaction, and its times count from the run's start. */
struct kept_span {
	struct logged_span logged;
	u64 proc_id;
	u32 object;    /* of its waker, for ledger_object() */
	bool unlogged; /* it was past the rate, and is logged when its interval ends */
};

/* All zeros is an empty ledger. */
struct ledger {
	bool traced; /* the source sees interrupts, switches and spawns: it is not /proc */
	bool has_hrtimer;
	bool has_usage;	   /* user and system time, and page faults */
	bool has_reasons;  /* for sleeps */
	bool has_requests; /* sockets are hooked */
	bool has_groups;
	bool has_placements; /* the source sends EVENT_PLACED */
	bool has_traffic;
	bool omits_idle; /* see ledger_omits() */
	bool has_quotas;
	bool has_steal;
	bool clock_has_steal;	      /* the kernel's CPU clock runs on during stolen time */
	bool clock_lacks_irqs;	      /* it stops in interrupts, as with IRQ_TIME_ACCOUNTING */
	struct cpu_split spare_ticks; /* the state of stats/usage.c */
	struct losses lost;
	struct unlogged_starts unlogged;
	struct yardstick_sums yardsticks[YARDSTICKS];
	struct yardstick_sums earlier_yardsticks[YARDSTICKS]; /* before the open interval */
	struct process_table processes;
	struct group_table groups;
	struct resources resources; /* only with groups */
	struct aggregate aggregates[VIEWS];
	struct vec endpoints; /* of struct endpoint */
	struct call_tree calls;
	struct stack_table stacks;
	struct stack_table goroutine_stacks;
	struct recent_samples *recent_samples; /* NULL before the first */
	struct vec slowest;		       /* of struct kept_span */
	struct sleepers sleepers;
	struct vec limits;  /* of struct limit; it is filled when the run ends */
	struct vec objects; /* the names of what threads slept on and in; see stats/wakers.h */
	struct map object_numbers;
	struct probe_results probes;
	struct compaction compaction;
};

/*
 * Adds to a process's or a thread's time on one CPU. @thread is NULL unless threads have rows, and
 * @process is NULL for time that found no room in the source's tables. Returns 0 or -ENOMEM.
 */
int ledger_add_cpu(struct ledger *ledger, struct process *process, struct thread *thread, u32 cpu,
		   const struct cpu_counters *gain);

/* Whether no member has run or waited in the open interval. */
static inline bool ledger_nothing_ran(const struct ledger *ledger)
{
	return !ledger->aggregates[VIEW_CPU].changed.count;
}

/*
 * Most of a machine's processes sleep through most intervals. In a run of the whole machine, only
 * their groups' records and their own totals have that time.
 */
static inline bool ledger_omits(const struct ledger *ledger, const struct process *process,
				bool total)
{
	return ledger->omits_idle && !total && process && !process->was_busy &&
	       process->life >= LIFE_LISTED;
}

/* Adds to a view's sums for the owner in @key, unless all are 0. Returns 0 or -ENOMEM. */
int ledger_add_sums(struct ledger *ledger, enum view_id view, struct aggregate_key key,
		    u64 dimension, const u64 sums[BIN_SUMS]);

/* The counters in an entry of VIEW_CPU's aggregate, whose dimension is the CPU. */
static inline const struct cpu_counters *entry_cpu(const struct aggregate_entry *entry, bool total)
{
	return (const struct cpu_counters *)entry_sums(entry, total);
}

/*
 * Finds or adds the process that a figure names as its peer. @comm becomes its name unless it is a
 * member, whose name the source keeps up to date. Returns NULL if memory ran out.
 */
struct process *ledger_peer(struct ledger *ledger, struct identity who, union comm comm);

/* The open interval's distribution of a subject, to add to. NULL if memory ran out. */
struct distribution *ledger_latencies(struct ledger *ledger, u64 subject);

/* A subject's calls in the open interval, or with @total in all those before. Never NULL. */
const struct distribution *ledger_read(const struct ledger *ledger, u64 subject, bool total);

/* How many calls that distribution has, timed or not. */
u64 ledger_calls(const struct ledger *ledger, u64 subject, bool total);

/* The counts of traps under @subject and the subjects after it, one for each kind of trap. */
struct traps ledger_traps(const struct ledger *ledger, u64 subject, bool total);

/* What @traps cost the target. */
u64 ledger_cost_ns(const struct ledger *ledger, struct traps traps);

/* Opens the next interval, once every view has read the last. Returns 0 or -ENOMEM. */
int ledger_rotate(struct ledger *ledger);

void ledger_clear(struct ledger *ledger);
