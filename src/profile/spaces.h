/* SPDX-License-Identifier: MIT */
/*
 * Where each process has its code. The kernel's events keep this up to date, so a sample can be
 * unwound after its process has gone. A process that is older than the run is read from /proc.
 */
#pragma once

#include "profile/perf_map.h"
#include "target/mappings.h"
#include "util/map.h"

/* An executable mapping. */
struct region {
	u64 start;	 /* it comes first, for count_up_to() */
	u64 file;	 /* a hash of the mapping's device, inode and path */
	bool checked;	 /* an open copy of the file has been found to be up to date */
	bool unreadable; /* the file could not be opened, or is no ELF file */
	struct mapping *mapping;
};

struct space {
	int pid;
	int parent;	    /* 0 if it is not known */
	bool known;	    /* `regions` has all of its code */
	bool gone;	    /* the last sweep found no such process */
	struct vec regions; /* by address; no two overlap */
	struct perf_map *perf_map;
	u64 perf_map_due; /* when to look for one again */
};

/* Set `proc` to an open /proc, and zero the rest. */
struct spaces {
	int proc;
	struct map by_pid;
	size_t live; /* at the last sweep */
};

/* The events. Those that return an int give 0 or -ENOMEM. */
int spaces_fork(struct spaces *spaces, int parent, int child);
int spaces_exec(struct spaces *spaces, int pid);
int spaces_map(struct spaces *spaces, int pid, const struct mapping *mapping);
void spaces_exit(struct spaces *spaces, int pid);

/* Returns the process's space, which is empty if it cannot be read. NULL if memory ran out. */
struct space *spaces_need(struct spaces *spaces, int pid);

/* The PID of the process's parent, or 0 if it is not known. */
int spaces_parent(const struct spaces *spaces, int pid);

/* The region that holds @address, or NULL. */
struct region *space_find(const struct space *space, u64 address);

/* Frees the spaces of processes that have ended, once there are many. Returns 0 or -ENOMEM. */
int spaces_sweep(struct spaces *spaces);

/* Also for when events were lost: each process is then read from /proc again. */
void spaces_clear(struct spaces *spaces);
