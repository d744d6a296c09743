/* SPDX-License-Identifier: MIT */
/* The CPU, memory and I/O limits of the members' cgroups and of their ancestors, on v1 and v2. */
#pragma once

#include "limits/symptoms.h"
#include "target/hierarchy.h"

enum controller {
	CONTROLLER_CPU,
	CONTROLLER_MEMORY,
	CONTROLLER_IO,
	CONTROLLERS,
};

/* Fill `hierarchies`, and zero the rest. */
struct cgroup_limits {
	struct hierarchy hierarchies[CONTROLLERS];
	struct map cgroups; /* by directory and controller */
	struct vec gauges;  /* one for each limit that is set */
	struct map gauges_by_key;
};

/* The functions that return an int give 0 or -ENOMEM. */

/* Begins to watch the cgroups in @memberships, which is the text of a member's /proc/PID/cgroup. */
int cgroup_limits_add(struct cgroup_limits *limits, const char *memberships);

/* Reads the settings and counters. A limit's figures count from the first reading that shows it. */
int cgroup_limits_read(struct cgroup_limits *limits);

/* Adds a struct limit to @found for each limit that held the target back. */
int cgroup_limits_list(const struct cgroup_limits *limits, const struct symptoms *symptoms,
		       struct vec *found);

void cgroup_limits_clear(struct cgroup_limits *limits);
