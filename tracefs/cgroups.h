/* SPDX-License-Identifier: MIT */
/*
 * Whether a cgroup or a process is in the target's subtree. A record is read some milliseconds
 * after it was written, when either may be gone.
 */
#pragma once

#include "target/target.h"
#include "tracefs/exit_cgroups.h"

/* All zeros is one that can be closed. */
struct cgroups {
	const struct target *target;
	char top[TRACED_PATH_SIZE]; /* the path, in records, of target/cgroup.h's top */
	bool top_known;
	bool proc_paths_whole; /* /proc/PID/cgroup's paths start at the root, as records' do */
	struct map ids;	       /* of the cgroups in the subtree */
	struct map unplaced; /* the ids of new cgroups whose records did not show where they are */
	struct exit_cgroups exits;
};

/* Every function that returns an int returns 0 or -ENOMEM. */
int cgroups_open(struct cgroups *cgroups, const struct target *target, u32 cpu_count);
void cgroups_close(struct cgroups *cgroups);

/* Places the cgroup that a record gives this id and this path for. @path may be NULL. */
enum cgroup_side cgroups_place(struct cgroups *cgroups, u64 id, const char *path);

/* These take the records of a cgroup's making and removal. */
int cgroups_made(struct cgroups *cgroups, u64 id, const char *path);
void cgroups_removed(struct cgroups *cgroups, u64 id);

/* Places a process that no record does: by where it is now, or where it exited after @since. */
int cgroups_find_process(struct cgroups *cgroups, u32 pid, u64 since, enum cgroup_side *side);
