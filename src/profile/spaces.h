/* SPDX-License-Identifier: MIT */
/*
 * Where each process has its code. The kernel's events keep this up to date, so a sample can be
 * unwound after its process has gone. A process that is older than the run is read from /proc.
 */
#pragma once

#include "profile/perf_map.h"
#include "target/mappings.h"
#include "util/map.h"

#define MAX_LAYOUT_BYTES (32 << 20) /* for all processes */

/* An executable mapping. */
struct region {
	u64 start;	    /* it comes first, for count_up_to() */
	u64 file;	    /* a hash of the mapping's device, inode, generation and path */
	bool checked;	    /* the file's image has been found to be up to date */
	int unreadable_for; /* the process for which no ELF file was found, or 0 */
	struct mapping *mapping;
};

/* A child shares its parent's layout until one of them maps more code. */
struct code_layout {
	struct vec regions; /* by address; no two overlap */
	size_t users;
};

struct space {
	int pid;
	int parent;		    /* 0 if it is not known */
	bool exited;		    /* its main thread has */
	bool gone;		    /* the last sweep found no such process */
	struct code_layout *layout; /* NULL while it is not known */
	struct perf_map *perf_map;
	u64 perf_map_due; /* when to read it again */
};

/* Set `reader`, and zero the rest. */
struct spaces {
	struct reader *reader;
	struct map by_pid;
	size_t live;  /* at the last sweep */
	size_t bytes; /* of all layouts */
};

/* The events. Those that return an int give 0 or -ENOMEM. */
int spaces_fork(struct spaces *spaces, int parent, int child);
int spaces_exec(struct spaces *spaces, int pid);
/* @generation tells apart the files that have had one inode number. It is 0 if it is not known. */
int spaces_map(struct spaces *spaces, int pid, const struct mapping *mapping, u64 generation);
int spaces_unmap(struct spaces *spaces, int pid, u64 start, u64 end);
void spaces_exit(struct spaces *spaces, int pid);

/* Returns the process's space, which is empty if it cannot be read. NULL if memory ran out. */
struct space *spaces_find_or_add(struct spaces *spaces, int pid);

/* Whether spaces_find_or_add() can answer without /proc. */
bool spaces_knows(const struct spaces *spaces, int pid);

struct lineage spaces_lineage(const struct spaces *spaces, int pid);

/* The region that holds @address, or NULL. */
struct region *space_find(const struct space *space, u64 address);

/* Frees the spaces of processes that have ended, once there are many. Returns 0 or -ENOMEM. */
int spaces_sweep(struct spaces *spaces);

/* Also for when events were lost: each process is then read from /proc again. */
void spaces_clear(struct spaces *spaces);
