/* SPDX-License-Identifier: MIT */
/* A limit that held the target back: a cgroup's setting, or a set of CPUs. */
#pragma once

#include <stdlib.h>

#include "account/types.h"

#define NOT_COUNTED (~0ULL)

struct limit {
	const char *resource; /* "cpu", "cpus", "memory" or "io" */
	char *cgroup;	      /* NULL for an affinity */
	const char *setting;
	const struct group *group; /* the only one that is in the cgroup, or NULL */
	char value[128];
	u64 amount; /* the value as a number */
	const char *unit;
	/* These are of the run, and any of them can be NOT_COUNTED. */
	u64 hits;
	u64 held_ns;   /* io: how long its traffic takes at the limit. cpus: the wait on them */
	u64 idle_ns;   /* cpus: of the idlest CPU that is left out */
	u64 reclaimed; /* memory: the pages that the cgroup gave up */
	u64 refaults;  /* memory: those that it had to read again */
};

static inline void limit_free(void *limit)
{
	free(((struct limit *)limit)->cgroup);
	free(limit);
}
