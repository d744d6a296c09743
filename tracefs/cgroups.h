/* SPDX-License-Identifier: MIT */
/*
 * Whether a cgroup or a process is in the target's subtree. A trace record is read some
 * milliseconds after it was written, when the cgroup or the process may be gone.
 */
#pragma once

#include "target/target.h"
#include "tracefs/exit_cgroups.h"

/* A zeroed struct is safe to close. */
struct cgroups {
	const struct target *target;
	char top[TRACED_PATH_SIZE]; /* the top (see target/cgroup.h), as a traced path */
	bool top_known;
	bool proc_paths_whole; /* /proc/PID/cgroup's paths start at the root, as records' do */
	struct map ids;	       /* the ids of the cgroups in the subtree */
	struct map unplaced; /* the ids of new cgroups whose records did not show where they are */
	struct exit_cgroups exits;
};

/* Every function that returns an int returns 0 or -ENOMEM. */
int cgroups_open(struct cgroups *cgroups, const struct target *target, u32 cpu_count);
void cgroups_close(struct cgroups *cgroups);

/* Whether the cgroup with a trace record's @id and @path is in the subtree. @path may be NULL. */
enum cgroup_side cgroups_place(struct cgroups *cgroups, u64 id, const char *path);

/* These handle the trace records of a cgroup's mkdir and rmdir. */
int cgroups_made(struct cgroups *cgroups, u64 id, const char *path);
void cgroups_removed(struct cgroups *cgroups, u64 id);

/*
 * Sets @side for a process that no trace record places: from the cgroup that it is in now, or the
 * one that it exited in after @since.
 */
int cgroups_find_process(struct cgroups *cgroups, u32 pid, u64 since, enum cgroup_side *side);
