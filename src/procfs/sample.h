/* SPDX-License-Identifier: MIT */
/* Reading one process's CPU and wait time from /proc, and adding what is new to the ledger. */
#pragma once

#include "stats/ledger.h"

struct sampled {
	struct process *process;
	struct cpu_counters seen; /* its CPU clock */
	struct map threads;	  /* by id, each one's counters as last read */
	bool by_thread;		  /* its threads have rows */
	bool listed;		  /* the latest scan found it */
};

/* Without @counted, only takes the baseline readings. Returns 0 or -ENOMEM. */
int sample(struct sampled *sampled, int proc, struct ledger *ledger, bool counted);

void sampled_free(void *sampled);
