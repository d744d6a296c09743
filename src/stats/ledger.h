/* SPDX-License-Identifier: MIT */
/* What a run has counted so far. Sources write it and views read it. Times count from its start. */
#ifndef STATS_LEDGER_H
#define STATS_LEDGER_H

#include "account/blame.h"
#include "account/chain.h"
#include "account/cpu.h"
#include "account/loss.h"
#include "stats/distribution.h"
#include "source/plan.h"
#include "util/map.h"
#include "util/vec.h"

#define STATUS_RUNNING (-1)
#define STATUS_UNKNOWN (-2) /* it exited, but the source cannot tell how */
#define CPU_UNKNOWN (~0U)

/* What stats/compact.c has made of a process or a thread. */
enum fate {
	FATE_OPEN,
	FATE_KEPT,
	FATE_FOLDED, /* it is about to be freed */
	FATE_HEIR,   /* it stands for the folded processes of one name */
};

struct process {
	u64 id;
	struct identity who;
	struct process *parent; /* may be NULL */
	union comm comm;
	bool member;	      /* now or before; others are only parents, or mentioned */
	bool watched;	      /* it is in the ledger's list of members, with a window */
	bool ended;	      /* its figures are final and have been reported */
	int wait_status;      /* as from waitpid(), or a STATUS_ value */
	u64 joined;	      /* when it first became a member */
	struct window window; /* its latest period as a member */
	u64 earlier_ns;	      /* the length of the periods before that one */
	struct cpu_counters total;
	enum fate fate;
	bool held;   /* a source keeps a pointer to it, though it may not be watched */
	bool needed; /* as the parent of one that has not ended */
	u64 folded;  /* how many members an heir stands for */
};

struct thread {
	u32 tid; /* 0 outside procstat's PID namespace */
	union comm comm;
	u32 id; /* as the source knows it */
	struct process *process;
	enum fate fate;
	bool held; /* a source keeps a pointer to it, or to a row of it */
};

/* A process's or a thread's time on one CPU. */
struct row {
	struct process *process; /* NULL for time that found no room in a source's tables */
	struct thread *thread;	 /* NULL unless threads have rows */
	u32 cpu;
	bool changed;
	struct cpu_counters total;
	struct cpu_counters reported; /* the total at the last interval's end */
};

/* The calls of one subject of account/latency.h. */
struct timing {
	u64 subject;
	struct distribution recent;  /* in this interval */
	struct distribution earlier; /* in those before it */
};

/* How long one process waited for a CPU that another held. */
struct blame {
	struct process *waiter;
	struct process *holder; /* the idle task and UNKNOWN_TGID have one each */
	u64 recent_ns;
	u64 total_ns;
};

/* How often one thread hit one probe of --count. */
struct hits {
	struct process *process;
	struct thread thread;
	u32 count; /* which of the plan's */
	u64 recent;
	u64 total;
};

/* The figures beyond on-CPU and wait time that the source measures. */
enum measured {
	MEASURED_HRTIMER = 1,
	MEASURED_IRQS = 2,
	MEASURED_SWITCHES = 4,
	MEASURED_SPAWNS = 8,
	MEASURED_FAILURES = 16, /* of fork and exec calls */
	MEASURED_SYSCALLS = 32,
	MEASURED_BLAME = 64,
	MEASURED_PROBES = 128,
	MEASURED_CALLS = 256,
	MEASURED_TRACED = MEASURED_IRQS | MEASURED_SWITCHES | MEASURED_SPAWNS, /* by any tracer */
};

struct ledger {
	unsigned int measured;
	bool threads; /* rows are per thread */
	struct linear_scale scales[SCALES];
	struct probe_plan plan;
	struct call_tree calls;
	struct losses lost;
	struct vec watched; /* of struct process, in the order they joined */
	struct vec rows;
	struct vec changed; /* the rows that have grown in this interval */
	struct vec timings;
	struct vec blames;
	struct vec recent_blames;
	struct vec hits;
	struct map processes_by_identity;
	struct map threads_by_id;
	struct map rows_by_owner;
	struct map timings_by_subject;
	struct map blames_by_pair;
	struct map hits_by_thread;
	u64 last_id;
	struct {
		u64 members, strangers, threads, hits; /* how many have exited */
		size_t size;			       /* of the ledger, when it was last folded */
		struct map heirs;		       /* by name */
	} folding;
};

static inline uintptr_t row_owner(const struct process *process, const struct thread *thread)
{
	return thread ? (uintptr_t)thread : (uintptr_t)process;
}

static inline u64 hits_key(const struct hits *hits)
{
	return (u64)hits->count << 32 | hits->thread.id;
}

/* These find or add. They return NULL if memory ran out; the ledger owns what they return. */
struct process *ledger_process(struct ledger *ledger, struct identity who);
struct thread *ledger_thread(struct ledger *ledger, struct process *process, u32 id);
struct row *ledger_row(struct ledger *ledger, struct process *process, struct thread *thread,
		       u32 cpu);
struct timing *ledger_timing(struct ledger *ledger, u64 subject);

/* Notes that @process has joined the target, or come back, at @since. Returns 0 or -ENOMEM. */
int ledger_watch(struct ledger *ledger, struct process *process, u64 since);

/* How long @process has been a member by @time, without the time that it spent outside. */
u64 process_wall_ns(const struct process *process, u64 time);

/* Adds @gain to @row, which may be the NULL of a failed ledger_row(). Returns 0 or -ENOMEM. */
int ledger_add(struct ledger *ledger, struct row *row, const struct cpu_counters *gain);

/* Adds a share of a wait. @waiter may be the NULL of a failed call. Returns 0 or -ENOMEM. */
int ledger_blame(struct ledger *ledger, struct process *waiter, const struct holder *holder,
		 u64 ns);

/* These add @more, whose processes may be such NULLs too. They return 0 or -ENOMEM. */
int ledger_add_blame(struct ledger *ledger, struct blame more);
int ledger_add_hits(struct ledger *ledger, struct hits more);

/* Adds a call that has a length. Returns 0 or -ENOMEM. */
int ledger_time(struct ledger *ledger, u64 subject, struct sample sample, u32 scale);

/* Adds a call that has no length. Returns 0 or -ENOMEM. */
int ledger_count(struct ledger *ledger, u64 subject);

/* In the last interval: a function's calls that began and have no known end become untimed. */
int ledger_give_up_calls(struct ledger *ledger);

/* Begins a new interval, once every view has read the old one. Returns 0 or -ENOMEM. */
int ledger_rotate(struct ledger *ledger);

/* An empty one if the subject has had no call. */
const struct timing *timing_of(const struct ledger *ledger, u64 subject);

/* The ledger has turned before a total is made, so all is in `earlier` by then. */
static inline const struct distribution *timing_over(const struct timing *timing, bool total)
{
	return total ? &timing->earlier : &timing->recent;
}

void ledger_clear(struct ledger *ledger);

#endif
