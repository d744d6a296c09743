/* SPDX-License-Identifier: MIT */
/* Moving counters from the kernel's tables to the ledger, and freeing finished slots. */
#ifndef BPF_HOST_COLLECT_H
#define BPF_HOST_COLLECT_H

#include "bpf/host/core.h"

struct collector {
	struct core *core;
	const struct source_config *config;
	u64 started;		/* the kernel's clock at the start; 0 before it */
	struct core_cell *seen; /* each cell as it was last read */
	u32 *threads_collected; /* by process slot */
	u64 orphans_seen;
};

/* These return 0 or -ENOMEM. */
int collector_init(struct collector *collector, struct core *core,
		   const struct source_config *config);
void collector_release(struct collector *collector);

/*
 * Reads the buffer that a boundary at @time has closed. The first call starts the run, and counts
 * nothing.
 */
int collect_buffer(struct collector *collector, int buffer, u64 time);

/* Takes all that is left in a finished process's or thread's slot. Not while a boundary is open. */
int collect_slot(struct collector *collector, enum core_table table, u32 slot);

/* The same for every finished slot whose event was lost. */
int collect_orphans(struct collector *collector);

#endif
