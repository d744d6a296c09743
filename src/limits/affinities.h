/* SPDX-License-Identifier: MIT */
/* The sets of CPUs to which an affinity or a cpuset confines the members' threads. */
#pragma once

#include <sched.h>

#include "limits/symptoms.h"
#include "target/hierarchy.h"

struct cpu_times {
	cpu_set_t online;
	u64 idle_ns[CPU_SETSIZE];
};

/* Set `proc`, fill `cpusets`, and zero the rest. */
struct affinities {
	int proc;
	struct hierarchy cpusets;
	struct cpu_times at_start;
	struct vec confinements;
	u64 waited_ns; /* the kernel's count for all the threads that were looked at, added up */
};

/* Call this when the run starts. */
void affinities_start(struct affinities *affinities);

/* The next two return 0 or -ENOMEM. @memberships is the text of the process's /proc/PID/cgroup. */
int affinities_add(struct affinities *affinities, int pid, const char *memberships);

/* Adds a struct limit to the ledger for each set on which threads waited while another CPU was
 * idle. */
int affinities_list(const struct affinities *affinities, const struct symptoms *symptoms,
		    struct ledger *ledger);

void affinities_clear(struct affinities *affinities);
