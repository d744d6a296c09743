/* SPDX-License-Identifier: MIT */
/* Reading one process's times from /proc, and adding what is new to the ledger. */
#pragma once

#include "stats/ledger.h"
#include "target/proc.h"

struct sampled {
	struct process *process;
	struct cpu_counters seen; /* its CPU clock */
	struct proc_usage usage;
	/* How far its own counters are ahead of what its threads' counters have shown. */
	s64 ahead_ns;
	s64 ahead_user_ns;
	s64 ahead_system_ns;
	struct map threads; /* by id, each one's counters as last read */
	u64 time;	    /* of its latest sample, since the start of the run */
	bool by_thread;	    /* its threads have rows */
	bool listed;	    /* the latest scan found it */
};

/* Without @counted, only takes the baseline readings. Both return 0 or -ENOMEM. */
int sample(struct sampled *sampled, int proc, struct ledger *ledger, u64 time, bool counted);

/* Adds the threads that were asleep at the latest sample to the ledger's list. */
int sampled_list_sleepers(const struct sampled *sampled, struct ledger *ledger);

void sampled_free(void *sampled);
