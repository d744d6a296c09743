/* SPDX-License-Identifier: MIT */
/*
 * A group is the processes that an engineer thinks of as one thing: a systemd unit, a container, a
 * pod, the kernel's threads, or else those of one command's name. A process's figures for an
 * interval go to the group that it is in when that interval, or the process, ends.
 */
#pragma once

#include "account/group.h"
#include "account/sleep.h"
#include "stats/process.h"

#define GROUP_NAME_SIZE 128
#define KEPT_GROUPS 4096 /* past this, those that have no process left become EXITED_NAME */
#define MAX_GROUPS 16384 /* past this, new ones become OTHER_NAME */

#define KERNEL_NAME "(kernel)"
#define EXITED_NAME "(exited)"
#define OTHER_NAME "(other)"

enum group_kind {
	GROUP_COMMAND,
	GROUP_KERNEL,
	GROUP_UNIT,
	GROUP_CONTAINER,
	GROUP_POD,
	GROUP_REST, /* EXITED_NAME or OTHER_NAME */
	GROUP_KINDS,
};

extern const char *const group_kind_names[GROUP_KINDS];

enum group_sum {
	GROUP_THREAD_NS,
	GROUP_ONCPU_NS,
	GROUP_WAIT_NS, /* signed, like BUDGET_OVERLAP_NS */
	GROUP_THROTTLED_NS,
	GROUP_STEAL_NS,
	GROUP_USER_NS,
	GROUP_SYSTEM_NS,
	GROUP_MINOR_FAULTS,
	GROUP_MAJOR_FAULTS,
	GROUP_RECLAIM_NS,
	GROUP_SLEEP_NS,
	GROUP_IDLE_NS,
	GROUP_PEER_NS,
	GROUP_LOW_PRIORITY_NS, /* on a CPU, or waiting for one */
	GROUP_READ_BYTES,
	GROUP_WRITE_BYTES,
	GROUP_REQUESTS,
	GROUP_REQUEST_NS,
	GROUP_BLOCKED_NS, /* one for each enum sleep_reason */
	GROUP_SUMS = GROUP_BLOCKED_NS + SLEEP_REASONS,
};

struct group_figures {
	u64 sums[GROUP_SUMS];
	u64 longest_wait_ns;
};

struct group {
	struct process owner; /* stands for the group in an aggregate's keys */
	enum group_kind kind;
	char name[GROUP_NAME_SIZE];
	char *cgroup;	   /* the latest that it has had, or NULL if it has none of its own */
	bool low_priority; /* that cgroup yields the CPU to all others */
	struct group_figures open; /* of the open interval */
	struct group_figures total;
	u64 processes; /* these two are as of the latest boundary */
	u64 rss_bytes;
	bool limits_watched; /* belongs to limits/watch.c */
	bool in_use;	     /* belongs to stats/compact.c */
};

/* All zeros is an empty table. */
struct group_table {
	struct vec all;
	struct map by_name;
};

/*
 * Finds or adds a group. Names are unique, so one that another kind of group has taken is followed
 * by the kind. Returns NULL if memory ran out.
 */
struct group *group_named(struct group_table *table, enum group_kind kind, const char *name);

/* NULL if there is no such group. */
struct group *group_find(const struct group_table *table, const char *name);

static inline const struct group_figures *group_figures(const struct group *group, bool total)
{
	return total ? &group->total : &group->open;
}

static inline bool process_stands_for_group(const struct process *process)
{
	return process && process->group && process == &process->group->owner;
}

/* The name of the group of @process. NULL if either is missing. */
static inline const char *group_name_of(const struct process *process)
{
	return process && process->group ? process->group->name : NULL;
}

void group_figures_add(struct group_figures *sum, const struct group_figures *more);

/* Closes the open interval and opens the next. */
void groups_rotate(struct group_table *table);

/* Frees the groups whose owner has RETENTION_MERGED. */
void groups_drop_merged(struct group_table *table);

void groups_clear(struct group_table *table);
