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
	bool is_full; /* a cgroup has been left out */
};

/* The functions that return an int give 0 or -ENOMEM. */

/*
 * Begins to watch the cgroups in @memberships, which is the text of a member's /proc/PID/cgroup.
 * @group is the name of that member's group, or NULL.
 */
int cgroup_limits_add(struct cgroup_limits *limits, const char *memberships, const char *group);

/* Reads the settings and counters. A limit's figures count from the first reading that shows it. */
int cgroup_limits_read(struct cgroup_limits *limits);

/* Forgets the cgroups that are gone and hit no limit. Returns how many, or -ENOMEM. */
int cgroup_limits_make_room(struct cgroup_limits *limits);

/* Adds to @found a struct limit for each that held back the target, or the one group under it. */
int cgroup_limits_list(const struct cgroup_limits *limits, const struct symptoms *symptoms,
		       const struct ledger *ledger, struct vec *found);

void cgroup_limits_clear(struct cgroup_limits *limits);
