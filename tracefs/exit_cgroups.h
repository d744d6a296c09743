/* SPDX-License-Identifier: MIT */
/*
 * The cgroup that each task on the machine exited in. No trace record has it, and /proc forgets it
 * when the process is reaped, but a perf event on sched_process_exit can sample it.
 */
#pragma once

#include "account/types.h"
#include "util/vec.h"

/* All zeros is valid, and knows of no exit. */
struct exit_cgroups {
	struct vec rings; /* of struct perf_event_mmap_page: each CPU's latest exits */
};

/* Starts sampling on the CPUs where the kernel allows it. Returns 0 or -ENOMEM. */
int exit_cgroups_open(struct exit_cgroups *exits, int proc, u32 cpu_count);
void exit_cgroups_close(struct exit_cgroups *exits);

/* The id of the cgroup of the first task with the id @tid to exit after @since, or 0. */
u64 exit_cgroups_find(const struct exit_cgroups *exits, u32 tid, u64 since);
