/* SPDX-License-Identifier: MIT */
/* Recognises units, containers and pods by the paths that their managers give their cgroups. */
#pragma once

#include <stddef.h>

#include "stats/group.h"

struct path_meaning {
	enum group_kind kind; /* GROUP_COMMAND if the path is of none of them */
	size_t length;	      /* of the part of the path that is the group's own cgroup */
	char name[GROUP_NAME_SIZE];
	char id[GROUP_NAME_SIZE]; /* if not "", `name` is only the start of this, for want of better
				   */
};

/*
 * @path is as in /proc/PID/cgroup. The outermost pod or container counts, because the units in one
 * are its own affair. Otherwise the innermost unit does.
 */
struct path_meaning path_meaning(const char *path);

/* Whether the cgroup that a user has @typed holds several units, containers or pods. */
bool cgroup_holds_groups(const char *typed);
