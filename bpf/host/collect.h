/* SPDX-License-Identifier: MIT */
/* Moves what the hooks have counted to the ledger, and frees the slots of tasks that have ended. */
#pragma once

#include "bpf/host/core.h"

/* Set the first three fields, and zero the rest. */
struct collector {
	struct core *core;
	const struct config *config;
	const struct results *results;
	u64 started;			 /* the kernel's clock at the start; 0 before it */
	struct core_cell *seen_cells;	 /* each cell as it was last read */
	struct core_latency *seen_parts; /* each part of a distribution, likewise */
	struct core_latency *seen_waits;
	u32 *threads_collected; /* by process slot */
	u64 orphans_seen;
};

/* These return 0 or a negative errno. */
int collector_init(struct collector *collector);
void collector_release(struct collector *collector);

/*
 * Reads the buffer that a boundary at @time has closed. The first call starts the run, and throws
 * away what came before it.
 */
int collect_buffer(struct collector *collector, int buffer, u64 time);

/* Takes the samples that reached the closed @buffer after it was read. */
int collect_latencies(const struct collector *collector, int buffer);

/* Collects and frees a finished process's or thread's slot. No boundary may be open. */
int collect_slot(struct collector *collector, enum core_table table, u32 slot);

/* The same for every finished slot whose event was lost. */
int collect_orphans(struct collector *collector);
