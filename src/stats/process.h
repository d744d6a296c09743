/* SPDX-License-Identifier: MIT */
/*
 * The processes and threads that a run has heard of. This is the one owner of a process's life:
 * sources and the run loop report what happened through the functions below, and only read the
 * fields. Times count from the start of the run.
 */
#pragma once

#include "account/cpu.h"
#include "account/runtime.h"
#include "util/map.h"

#define STATUS_RUNNING (-1)
#define STATUS_UNKNOWN (-2) /* the process exited, but the source cannot tell how */

/* A process only ever moves down this list. */
enum process_life {
	LIFE_NON_MEMBER, /* known only as a parent, or because an event or a view names it */
	LIFE_ANNOUNCED,	 /* an event has shown that it is a member, but not yet since when */
	LIFE_LISTED,	 /* it is or was a member, and is in the table's `members` */
	LIFE_ENDED,	 /* its figures are final, and its `process` record has been written */
};

/* What stats/compact.c has decided about a process or a thread. */
enum retention {
	RETENTION_UNDECIDED,
	RETENTION_KEPT,	  /* it has exited, and keeps its own figures */
	RETENTION_MERGED, /* its figures are moving to a rollup, and it will be freed */
	RETENTION_ROLLUP, /* it is a rollup: it stands for the merged processes of a name */
};

struct process {
	u64 id; /* unique within the run: the `proc_id` of its records */
	struct identity who;
	struct process *parent; /* may be NULL */
	union comm comm;
	struct cpu_counters total;
	struct runtime_label runtime; /* the latest that it was found to have */

	enum process_life life;
	bool pinned;	      /* a source keeps a pointer to it, so it must not be freed */
	int wait_status;      /* as from waitpid(), or a STATUS_ value */
	u64 joined;	      /* when it first became a member */
	struct window window; /* its latest membership period */
	u64 earlier_ns;	      /* the total length of its earlier periods */

	/* Only a run that has groups sets these. */
	struct group *group;
	u64 placed_as; /* a digest of what its group was chosen by */
	u64 rss_bytes;
	bool low_priority;
	bool was_busy; /* in the interval that ended last */

	/* These belong to stats/compact.c. */
	enum retention retention;
	bool has_live_child;
	u64 rollup_size; /* for a rollup: how many members it stands for */
};

struct thread {
	u32 id;	 /* in the PID namespace that the source observes */
	u32 tid; /* in procstat's namespace; 0 outside it */
	union comm comm;
	struct process *process;
	bool pinned;
	enum retention retention;
};

/* All zeros is an empty table. It owns its processes and threads. */
struct process_table {
	struct vec members; /* the listed processes, in the order they joined */
	struct map by_identity;
	struct map threads;
	u64 last_id;
};

/* These find or add, and return NULL if memory ran out. */
struct process *process_find_or_add(struct process_table *table, struct identity who);
struct thread *thread_find_or_add(struct process_table *table, struct process *process, u32 id);

/* Copies a name that the kernel may have been changing, and so may lack its terminator. */
void comm_copy(union comm *to, union comm from);

/* An event has shown that @process is a member. */
static inline void process_announce(struct process *process)
{
	if (process->life == LIFE_NON_MEMBER)
		process->life = LIFE_ANNOUNCED;
}

/* @process has joined the target, or come back to it. Returns 0 or -ENOMEM. */
int process_join(struct process_table *table, struct process *process, u64 time);

/* @process has left the target, or has run for the last time. */
static inline void process_leave(struct process *process, u64 time)
{
	process->window.until = time;
}

/* For a source that adds up the membership periods itself, after process_join(). */
static inline void process_set_periods(struct process *process, u64 earlier_ns,
				       struct window latest)
{
	process->earlier_ns = earlier_ns;
	process->window = latest;
}

static inline void process_exit(struct process *process, int wait_status)
{
	process->wait_status = wait_status;
}

/* Every view has been told that @process's figures are final. */
static inline void process_end(struct process *process)
{
	process->life = LIFE_ENDED;
}

static inline void process_pin(struct process *process, bool pinned)
{
	process->pinned = pinned;
}

static inline void thread_pin(struct thread *thread, bool pinned)
{
	thread->pinned = pinned;
}

/* Whether @process is a member now, and has not exited. */
static inline bool process_is_current(const struct process *process)
{
	return process->life == LIFE_LISTED && process->window.until == WINDOW_OPEN &&
	       process->wait_status == STATUS_RUNNING;
}

/* How long @process has been a member by @time, leaving out the time that it spent outside. */
u64 process_wall_ns(const struct process *process, u64 time);

void process_table_clear(struct process_table *table);
