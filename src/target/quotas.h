/* SPDX-License-Identifier: MIT */
/* When CPU quotas have throttled a process, from cpu.stat of its cgroup and of the ancestors. */
#pragma once

#include "account/types.h"
#include "target/hierarchy.h"
#include "util/map.h"

/* All zeros has read nothing yet. */
struct quotas {
	struct map cgroups; /* of struct quota_watch, by path */
	struct hierarchy hierarchy;
};

struct quota_watch {
	u64 throttled; /* the sum of the cgroups' throttled times, in the kernel's unit */
	u64 read_at;
	u64 grew_by; /* the time of the latest reading that showed more, or 0 */
	const struct hierarchy *hierarchy;
	char directory[];
};

/*
 * Sets *@watch to that of a thread's cgroup. Leaves it as it is if the thread has gone, or its
 * cgroup is not mounted here. Returns 0 or -ENOMEM.
 */
int quotas_find(struct quotas *quotas, int proc, u32 tid, struct quota_watch **watch);

/* Reads cpu.stat again. The kernel adds to it when a throttling ends. */
void quota_read(struct quota_watch *watch, u64 now);

void quotas_clear(struct quotas *quotas);
