/* SPDX-License-Identifier: MIT */
/* Finding a cgroup and the processes below it. */
#ifndef TARGET_CGROUP_H
#define TARGET_CGROUP_H

#include "account/types.h"
#include "util/error.h"
#include "util/map.h"

/*
 * Opens a cgroup v2 directory, given by its path or as /proc/PID/cgroup shows it, and gives its id.
 * Returns the descriptor, or a negative errno.
 */
int cgroup_open(const char *path, u64 *id, struct error *error);

/*
 * Adds a key (PID, 0) to @pids for each process in the subtree, and (id, 0) to @ids for each
 * cgroup. Either may be NULL. Returns 0 or -ENOMEM.
 */
int cgroup_list(int cgroup, struct map *pids, struct map *ids);

#endif
