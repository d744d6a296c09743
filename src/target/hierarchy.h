/* SPDX-License-Identifier: MIT */
/* Finds the cgroup in which one controller, of v1 or v2, has a process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Room for /proc/PID/cgroup. The lines that do not fit are taken to be missing. */
#define MEMBERSHIPS_SIZE (4 * PATH_MAX)

struct hierarchy {
	const char *controller; /* as v1 names it */
	char *mount;		/* "" if none is mounted */
	char *root;		/* the cgroup that is mounted there; "" for the hierarchy's root */
	bool on_v1;
};

/* With no @controller it finds v2. Returns 0 or -ENOMEM. Call hierarchy_clear() either way. */
int hierarchy_find(struct hierarchy *hierarchy, const char *controller, int proc);

/* The path in @memberships, the text of a /proc/PID/cgroup. It ends at a newline. NULL if none. */
const char *hierarchy_path(const struct hierarchy *hierarchy, const char *memberships);

/*
 * Writes the directory of the cgroup that @memberships names.
 * Returns false if that cgroup is not mounted here.
 */
bool hierarchy_directory(const struct hierarchy *hierarchy, const char *memberships,
			 char out[PATH_MAX]);

/* Shortens @directory to its parent's. Returns false if it is the top of the mount. */
bool hierarchy_ascend(const struct hierarchy *hierarchy, char *directory);

/* The cgroup of @directory as /proc/PID/cgroup names it, for the caller to free; or NULL. */
char *hierarchy_name(const struct hierarchy *hierarchy, const char *directory);

void hierarchy_clear(struct hierarchy *hierarchy);
