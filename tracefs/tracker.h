/* SPDX-License-Identifier: MIT */
/*
 * What the trace has shown of the machine's tasks. Records name threads only, so every task that is
 * born or execs during the run is kept here, member or not. Times are the trace's, on
 * CLOCK_MONOTONIC.
 *
 * Three things are in no record, and are worked out:
 *
 * - an exit status, from exit_group, exit and the signal events;
 * - a system call's ABI: the events that are named after a call leave out 32-bit calls, so a call
 *   with only raw_syscalls records is one of those;
 * - the cgroup of a CLONE_INTO_CGROUP child, from /proc, or else from a perf event that samples
 *   the cgroup at each exit.
 *
 * The tracker asks /proc about older tasks. Each record also names the task that was running,
 * which shows up a switch that the kernel did not record.
 */
#pragma once

#include <sys/queue.h>

#include "source/spans.h"
#include "stats/tally.h"
#include "target/target.h"
#include "tracefs/cgroups.h"
#include "tracefs/decode.h"
#include "tracefs/views/view.h"
#include "util/duration.h"

#define NO_TID (~0U)
#define MAX_SYSCALL_SUBJECTS 8192 /* a target can make up any number of system calls */

/*
 * The path and arguments of an exec in progress. No later trace record has a failed exec's path, or
 * any exec's arguments.
 */
struct exec_text {
	char path[EXEC_PATH_SIZE];
	char args[EXEC_ARGS_SIZE + 1];
	size_t args_size;
	bool has_args;
	bool truncated;
};

/* A switch-in that the kernel did not record. All zeros means that there is none to settle. */
struct hidden_switch {
	struct window between; /* from its CPU's previous record to the task's first */
	u64 at;		       /* its time, once sched_stat_runtime has shown that */
};

/* A member's counters for its spans. */
struct task_spans {
	struct span_thread thread;
	struct culprits culprits[CULPRIT_ROLES];
	u64 asleep_since;
	bool waits_for_work; /* its system call is one whose sleeps are idle */
};

struct task {
	u32 tid;
	struct thread_group *group;
	LIST_ENTRY(task) siblings;
	union comm comm;
	union comm old_comm;
	enum spawn_call call; /* the fork or exec call that the task is in */
	bool naming_itself;   /* it has entered prctl(PR_SET_NAME) */
	struct {
		bool any;
		enum cgroup_side side; /* of the first one, which the process went into */
	} populated; /* the empty cgroups that its current call has put a process into */
	struct exec_text *exec;
	int wait_status; /* the status that it passed to exit() */
	bool exiting;
	u64 born_at; /* if it came from a record, that record's time */
	u64 read_at; /* if it came from /proc and not from a record, when */
	u64 gone_by; /* if not 0, a time by which /proc no longer had it */

	/* For members only. */
	struct thread_sched sched;
	/* /proc showed the task as runnable, and no record has said whether it runs or waits. */
	bool unconfirmed;
	bool stopped;		/* its latest sleep is a stop by a signal or a tracer */
	struct cpu *running_on; /* the CPU that it has a slice open on, or NULL */
	struct hidden_switch hidden;
	u64 carried_wait_ns;   /* its wait for the CPUs that it has been moved from */
	struct thread *thread; /* the ledger's thread, once one has been needed */
	struct thread_clock clock;
	struct task_spans spans[]; /* one if a view needs spans; the views' state follows */
};

/* A process. */
struct thread_group {
	struct identity who;
	struct identity parent; /* its birth is 0 if only the PID is known */
	LIST_HEAD(, task) tasks;
	union comm comm;
	struct process *process; /* once it has been a member */
	bool member;
	bool exited;
	enum cgroup_side cgroup;
	u64 looked_up_at;  /* when `cgroup` was looked up; 0 if it came from a record */
	bool other_stacks; /* it has had calls on stacks that are not named by a thread's id */
	u64 since;	   /* when it last joined */
	u32 tasks_added;
	u32 live;	     /* tasks that are not exiting */
	struct task *execer; /* a thread that may be about to take over the process's id */
	int wait_status;     /* the whole group's, once one is set */
	int last_signal;     /* the latest signal sent whose default action kills */
};

struct cpu {
	u32 tid;	   /* what is running, or NO_TID */
	struct task *task; /* that task, if it is a member */
	u64 slice;
	u64 heard_at;	 /* the time of its latest record */
	u64 blind_until; /* the end of its latest gap */
};

struct tracker {
	const struct config *config;
	const struct results *results;
	struct ledger *ledger;
	struct tally tally;
	struct span_reporter reporter;
	struct call_tree *calls; /* NULL unless this source builds the call tree */
	const struct member_rule *rule;
	u64 started; /* WINDOW_OPEN until the run starts */
	struct map tasks;
	struct map members; /* members' tasks only, so that a non-member is rejected quickly */
	struct map groups;
	struct map stacks; /* of --func, by process and stack */
	struct cpu *cpus;
	u32 cpu_count;
	u64 births;
	u64 switches; /* on the whole machine */
	u64 tick_ns;
	u64 alive;	       /* processes that have been members, and have not ended */
	u64 unexited;	       /* those of them that have not exited either */
	u64 blind_until;       /* the end of the latest gap on any CPU */
	u64 calls_blind_until; /* the same, including gaps in the channels' records */
	u64 runtimes_resumed;  /* the end of the latest pause of sched_stat_runtime */
	u64 clock_offset;
	u64 unprobed_since;  /* when the probes in the target's files were withdrawn, or 0 */
	u64 unprobed_ns;     /* since then, of the membership periods that have ended */
	u64 outsider_hit_at; /* the latest hit of a probe in a target's file by a non-member */
	bool probing;	     /* kprobes or event probes give execs' arguments */
	int timer_irq;
	u32 command_pid;
	struct cgroups cgroups;
	struct vec newcomers; /* the ids of tasks to add to the PID filters */

	u32 views_on;			       /* view_bit() of each */
	const struct trace_view *views[VIEWS]; /* NULL for a view that is off */
	void *states[VIEWS];
	size_t task_offsets[VIEWS];
	size_t task_size; /* with the views' state */
};

static inline u64 tracker_now(const struct tracker *tracker)
{
	return clock_ns(CLOCK_MONOTONIC) - tracker->clock_offset;
}

static inline struct task *member_task(const struct tracker *tracker, u32 tid)
{
	return tid ? map_get(&tracker->members, tid, 0) : NULL;
}

/* A member's task is counted from this time on. */
static inline u64 task_counted_since(const struct tracker *tracker, const struct task *task)
{
	return max_u64(tracker->started, task->group->since);
}

/* A view's own state, of the view's state_size. It starts as zeros. */
static inline void *view_state(const struct tracker *tracker, enum view_id view)
{
	return tracker->states[view];
}

/* A view's state for one task, of the view's task_size. */
static inline void *task_state(const struct tracker *tracker, struct task *task, enum view_id view)
{
	return (char *)task + tracker->task_offsets[view];
}

/* Calls one function of struct trace_view in each view that is on. Gives the first error, or 0. */
#define views_notify(tracker, function, ...)                                                     \
	({                                                                                       \
		int failure_ = 0;                                                                \
		for (u32 left_ = (tracker)->views_on; left_ && !failure_; left_ &= left_ - 1) {  \
			const struct trace_view *view_ = (tracker)->views[__builtin_ctz(left_)]; \
			failure_ = view_->function ? view_->function(tracker, __VA_ARGS__) : 0;  \
		}                                                                                \
		failure_;                                                                        \
	})

/* These return 0 or -ENOMEM. */

int tracker_init(struct tracker *tracker, const struct config *config,
		 const struct results *results, u32 cpu_count);

/* Turns on a view's part, if it is not on yet. No task may have been added. */
int tracker_add_view(struct tracker *tracker, enum view_id id, const struct trace_view *view);

/* Completes @event, which is about @group at @time, and delivers it if the run has started. */
int tracker_tell(struct tracker *tracker, struct thread_group *group, struct event *event,
		 u64 time);

/* The tracker's tasks and stacks must have been cleared first. */
void tracker_release(struct tracker *tracker);
