/* SPDX-License-Identifier: MIT */
/* What a run has counted so far. Sources write it and views read it. Times count from its start. */
#ifndef MODEL_LEDGER_H
#define MODEL_LEDGER_H

#include "account/cpu.h"
#include "account/loss.h"
#include "util/map.h"
#include "util/vec.h"

#define STATUS_RUNNING (-1)
#define STATUS_UNKNOWN (-2) /* it exited, but the source cannot tell how */
#define CPU_UNKNOWN (~0U)

struct process {
	u64 id;
	struct identity who;
	struct process *parent; /* may be NULL */
	union comm comm;
	bool member;	      /* now or before; others are only parents, or mentioned */
	bool watched;	      /* it is in the ledger's list of members, with a window */
	bool ended;	      /* its figures are final and have been reported */
	int wait_status;      /* as from waitpid(), or a STATUS_ value */
	struct window window; /* from when it first joined to when it last left or ended */
	struct cpu_counters total;
};

struct thread {
	u32 tid; /* 0 outside procstat's PID namespace */
	union comm comm;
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

/* The figures beyond on-CPU and wait time that the source measures. */
enum measured {
	MEASURED_HRTIMER = 1,
	MEASURED_IRQS = 2,
	MEASURED_SWITCHES = 4,
	MEASURED_SPAWNS = 8,
	MEASURED_FAILURES = 16, /* of fork and exec calls */
	MEASURED_TRACED = MEASURED_IRQS | MEASURED_SWITCHES | MEASURED_SPAWNS, /* by any tracer */
};

struct ledger {
	unsigned int measured;
	bool threads; /* rows are per thread */
	u64 lost[LOSSES];
	struct vec watched; /* of struct process, in the order they joined */
	struct vec rows;
	struct vec changed; /* the rows that have grown in this interval */
	struct map processes_by_identity;
	struct map threads_by_id;
	struct map rows_by_owner;
	u64 last_id;
};

/* These find or add. They return NULL if memory ran out; the ledger owns what they return. */
struct process *ledger_process(struct ledger *ledger, struct identity who);
struct thread *ledger_thread(struct ledger *ledger, const struct process *process, u32 id);
struct row *ledger_row(struct ledger *ledger, struct process *process, struct thread *thread,
		       u32 cpu);

/* Notes that @process is a member, first as of @since. Returns 0 or -ENOMEM. */
int ledger_watch(struct ledger *ledger, struct process *process, u64 since);

/* Adds @gain to @row, which may be the NULL of a failed ledger_row(). Returns 0 or -ENOMEM. */
int ledger_add(struct ledger *ledger, struct row *row, const struct cpu_counters *gain);

/* Begins a new interval, once every view has read the old one. */
void ledger_turn(struct ledger *ledger);

void ledger_clear(struct ledger *ledger);

#endif
