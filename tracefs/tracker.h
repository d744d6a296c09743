/* SPDX-License-Identifier: MIT */
/*
 * What the trace has shown of the machine's tasks. Records name threads only, so every task that is
 * born or execs during the run is kept here, member or not. Times are the trace's, on
 * CLOCK_MONOTONIC.
 */
#ifndef TRACEFS_TRACKER_H
#define TRACEFS_TRACKER_H

#include <sys/queue.h>

#include "account/blame.h"
#include "source/source.h"
#include "target/target.h"
#include "tracefs/cgroups.h"
#include "tracefs/decode.h"
#include "util/duration.h"

#define NO_TID (~0U)

enum task_state {
	TASK_ASLEEP,
	TASK_WAITING,
	TASK_RUNNING,
	TASK_RUNNABLE, /* /proc said so, and no record has yet shown whether it runs or waits */
};

/* A failed exec has no other trace of its path, and a successful one none of its arguments. */
struct exec_text {
	char path[EXEC_PATH_SIZE];
	char args[EXEC_ARGS_SIZE + 1];
	size_t args_size;
	bool has_args;
	bool truncated;
};

/* A switch-in that the kernel did not record. All zeros means that there is none to settle. */
struct hidden_switch {
	struct window between; /* the last record before it on its CPU, and the task's first */
	u64 at;		       /* its time, once sched_stat_runtime has shown that */
	bool ends_wait;
};

struct task {
	u32 tid;
	struct group *group;
	LIST_ENTRY(task) siblings;
	union comm comm;
	union comm old_comm;
	enum spawn_call call; /* that it has entered */
	bool naming_itself;   /* it has entered prctl(PR_SET_NAME) */
	struct {
		bool any;
		enum cgroup_side side; /* of the first, which is where the process went */
	} populated; /* the empty cgroups that its current call has put a process into */
	struct exec_text *exec;
	int wait_status; /* that it asked to exit with */
	bool exiting;
	u64 born_at; /* if it came from a record, that record's time */
	u64 read_at; /* if it came from /proc and not from a record, when */
	u64 gone_by; /* if not 0, a time by which /proc no longer had it */

	/* For members only. */
	enum task_state state;
	u64 since; /* when its wait began, or how far that is charged */
	u32 cpu;
	struct hidden_switch hidden;

	struct thread *thread; /* if threads have rows */
	struct thread_clock clock;
	struct call_state syscall;
	bool native; /* a record has shown that the call it is in is of the kernel's own ABI */
	u64 blamed;  /* how far its wait is shared out */
	u64 first_turn;
	u32 awaited; /* the next step of its chain, or 0 */
	struct chain_times chain;
};

/* A process. */
struct group {
	struct identity who;
	struct identity parent; /* its birth is 0 if only the PID is known */
	LIST_HEAD(, task) tasks;
	union comm comm;
	struct process *process; /* once it has been a member */
	bool member;
	bool exited;
	enum cgroup_side cgroup;
	u64 looked_up_at;    /* when procstat found that out, if no record had said; else 0 */
	bool other_stacks;   /* it has had calls on stacks that are not named by a thread's id */
	u64 since;	     /* when it last joined */
	u32 live;	     /* tasks that are not exiting */
	struct task *execer; /* a thread that may be about to take over the process's id */
	int wait_status;     /* that of the whole group, once one is set */
	int last_signal;     /* the latest that would kill it by default */
};

struct cpu {
	u32 tid;	   /* what is running, or NO_TID */
	struct task *task; /* the same, if it is a member */
	u64 slice;
	u64 heard_at;		 /* the time of its latest record */
	u64 blind_until;	 /* the end of its latest gap */
	struct history *history; /* with --blame */
};

struct tracker {
	const struct config *config;
	const struct results *results;
	struct ledger *ledger;
	struct call_tree *calls; /* NULL unless this source draws it */
	const struct member_rule *rule;
	u64 started; /* WINDOW_OPEN until the run starts */
	struct map tasks;
	struct map members; /* the tasks of members: a short way to turn a bystander away */
	struct map groups;
	struct map stacks;  /* of --func, by process and stack */
	struct map callees; /* kernel functions by address, and system calls by subject */
	struct tep_handle *kernel_names;
	bool syscall_leaves; /* they stand in for kernel functions in the call tree */
	struct cpu *cpus;
	u32 cpu_count;
	u64 births;
	u64 switches; /* on the whole machine */
	u64 tick_ns;
	u64 alive;	       /* processes that have been members, and have not ended */
	u64 unexited;	       /* those of them that have not exited either */
	u64 blind_until;       /* the end of the latest gap on any CPU */
	u64 calls_blind_until; /* the same, among the records of system calls and probes too */
	u64 clock_offset;
	bool probing; /* kprobes or event probes give execs' arguments */
	int timer_irq;
	u32 command_pid;
	struct cgroups cgroups;
	struct vec newcomers; /* the ids of tasks to add to the PID filters */
};

static inline u64 tracker_now(const struct tracker *tracker)
{
	return clock_ns(CLOCK_MONOTONIC) - tracker->clock_offset;
}

static inline struct task *member_task(const struct tracker *tracker, u32 tid)
{
	return tid ? map_get(&tracker->members, tid, 0) : NULL;
}

/* When @task's time began to count. */
static inline u64 counted_since(const struct tracker *tracker, const struct task *task)
{
	return max_u64(tracker->started, task->group->since);
}

/* Every function that returns an int returns 0 or -ENOMEM, unless it takes an error. */

/* tasks.c: the tables. Those that return a pointer give NULL if memory ran out. */
struct task *task_find(const struct tracker *tracker, u32 tid);
struct task *task_need(struct tracker *tracker, u32 tid); /* asks /proc about an unknown one */
struct task *task_add(struct tracker *tracker, struct group *group, u32 tid, union comm comm);
struct task *task_add_listed(struct tracker *tracker, struct group *group, u32 tid,
			     union comm comm);
int task_take_id(struct tracker *tracker, struct task *task, u32 tid);
int task_remove(struct tracker *tracker, struct task *task, u64 time);
struct thread *task_need_thread(const struct tracker *tracker, struct task *task);
void task_rename(struct task *task, union comm comm);
struct group *group_add(struct tracker *tracker, u32 tgid, struct identity parent);
void tasks_clear(struct tracker *tracker);

/* members.c: joining and leaving. */
int group_change(struct tracker *tracker, struct group *group, enum member_change change,
		 bool selected, u64 time);
int group_join(struct tracker *tracker, struct group *group, u64 time);
int members_scan(struct tracker *tracker, u64 time, struct error *error);
int members_start(struct tracker *tracker, u64 time);
int members_bury(struct tracker *tracker, u64 time);
/* Completes @event, which is about @group at @time, and delivers it if the run has started. */
int tracker_tell(struct tracker *tracker, struct group *group, struct event *event, u64 time);

/* slices.c: members' time. */
int slices_observe(struct tracker *tracker, const struct trace_event *event);
void slices_resume(struct tracker *tracker, struct task *task, u64 time);
int slices_suspend(struct tracker *tracker, struct task *task, u64 time);
/* Counts the last slice of an exiting task now, as its id has gone to another. */
int slices_end_early(struct tracker *tracker, struct task *task, u64 time);
int slices_end_interval(struct tracker *tracker, u64 time);
void slices_gap(struct tracker *tracker, u32 cpu, u64 until);
extern const struct event_spec scheduler_events[], runtime_events[], local_timer_events[],
	graph_events[];

/* blame.c: who held the CPU. These do nothing without --blame. */
int blame_observe(struct tracker *tracker, const struct trace_event *event, const char *comm);
int blame_switch(struct tracker *tracker, const struct trace_event *event, u32 tid,
		 const char *comm);
int blame_notice_switch(struct tracker *tracker, const struct trace_event *event);
void blame_wait_begins(const struct tracker *tracker, struct task *task, u64 time);
int blame_settle(struct tracker *tracker, struct task *task, u64 time);
void blame_gap(const struct tracker *tracker, u32 cpu);

/* frames.c. The calls on a stack that is forgotten become untimed when the run ends. */
int frames_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit);
/* An entry into @callee, or with NULL an exit, that has @depth kernel calls under it. */
int frames_take_kernel(struct tracker *tracker, u32 tid, const struct callee *callee, u32 depth,
		       u64 time);
/* In the call tree they end at @time, or with 0 at the last that was heard of them. */
void frames_forget_task(struct tracker *tracker, const struct task *task, u64 time);
void frames_forget_group(struct tracker *tracker, const struct group *group);
void frames_forget(struct tracker *tracker, u64 time);

/* callees.c: the kernel's part of the call tree. */
int callees_read_names(struct tracker *tracker);
int callees_take_syscall(struct tracker *tracker, const struct task *task, u64 subject, u64 time);
void callees_clear(struct tracker *tracker);
extern const struct event_spec callee_events[];

/* marks.c */
int marks_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit);
int marks_abandon(const struct tracker *tracker, struct task *task);

/* syscalls.c */
void syscalls_named(const struct tracker *tracker, u32 tid);
void syscalls_joining_exec(struct task *task, u64 time);
void syscalls_gap(struct tracker *tracker, u64 until);
extern const struct event_spec syscall_events[];

/* renames.c */
struct task *renamed_task(struct tracker *tracker, struct task *caller, union comm from,
			  union comm to, u64 time);
extern const struct event_spec prctl_events[];

/* lifecycle.c and exits.c */
extern const struct event_spec lifecycle_events[], failure_events[], cgroup_events[], exit_events[];
int group_exit(struct tracker *tracker, struct task *task, u64 time);

#endif
