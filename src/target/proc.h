/* SPDX-License-Identifier: MIT */
/* Reading processes from /proc. In these functions, @proc is the descriptor from proc_open(). */
#pragma once

#include "account/types.h"
#include "util/error.h"
#include "util/vec.h"

/* A thread that is stuck on a dead mount can hold its process's mmap_lock for ever. */
#define MMAP_LOCK_PATIENCE_MS 1000

/* What a thread or a whole process has used. */
struct proc_usage {
	u64 user_ns;
	u64 system_ns;
	u64 minor_faults;
	u64 major_faults;
};

struct proc_entry {
	int pid;
	int ppid;
	bool alive;	 /* not a zombie, or a zombie main thread whose other threads still run */
	bool exiting;	 /* the thread has begun to exit */
	bool selected;	 /* set by target_scan(): the target matches it, not just an ancestor */
	char state;	 /* as ps shows it */
	u32 cpu;	 /* where it last ran */
	u64 birth;	 /* its start time, in clock ticks since boot */
	int wait_status; /* of a zombie */
	u32 threads;	 /* in its process */
	bool in_kernel;	 /* it is a kernel thread */
	union comm comm; /* as a tracer sees it, and as procstat prints it */
	char name[64];	 /* as ps shows it, which for a kernel thread can be more than the comm */
	int nice;
	u32 policy;
	u64 rss_bytes;
	struct proc_usage usage;
	u64 args_start, args_end, environment_end; /* in its memory; 0 if they are hidden */
};

/* Opens a /proc that shows procstat's own PID namespace. Returns it, or a negative errno. */
int proc_open(struct error *error);

/* Whether procstat is inside a PID namespace. */
bool proc_nested(int proc);

#define WHOLE_PROCESS 0

/* Reads the thread @tid of the process @pid, or WHOLE_PROCESS. Returns 0 or a negative errno. */
int proc_read(int proc, int pid, int tid, struct proc_entry *entry);

static inline bool proc_is_stopped(const struct proc_entry *entry)
{
	return entry->state == 'T' || entry->state == 't';
}

/* Whether a kernel thread of this name serves a pool of workqueues, as kworker/0:2 does. */
bool proc_is_pool_worker(const char *name);

/* The comm of the kernel thread that /proc calls @name. */
union comm proc_kernel_comm(const char *name);

/* The process that a thread belongs to, or a negative errno. */
int proc_tgid(int proc, int tid);

/* How many processes there are. */
size_t proc_count(int proc);

/* Appends an entry for each live process, for the caller to free. Returns 0 or -errno. */
int proc_list(int proc, struct vec *entries);

/* Whether this user is shown a process's private fields, such as its exit status. */
bool proc_may_inspect(int proc, int pid);

/*
 * These read a process's memory and its arguments, and return how many bytes they read. They stop
 * at a page that would have to be read from a file, because the process may have put that file on a
 * file system that never answers. proc_read_args() adds a terminator.
 */
size_t proc_read_memory(int proc, int pid, u64 address, void *out, size_t size);
size_t proc_read_args(int proc, const struct proc_entry *entry, char *out, size_t size);

/* Whether the executable or script that the process runs is called @name. */
bool proc_runs_file(int proc, int pid, const char *name);
