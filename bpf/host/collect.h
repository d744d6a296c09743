/* SPDX-License-Identifier: MIT */
/* Moves what the hooks have counted from the tables to the ledger. */
#pragma once

#include "bpf/host/core.h"

/* Set the first three fields, and zero the rest. */
struct collector {
	struct core *core;
	const struct config *config;
	const struct results *results;
	u64 started;	    /* the kernel's clock at the start; 0 before it */
	void *seen[TABLES]; /* the counters that only grow, as they were last read */
	bool dropping;	    /* the buffer that is being read is from before the start */
	bool ending;	    /* the run is about to make its last boundary */
};

static inline bool ended_before_start(const struct collector *collector,
				      const struct core_process *held)
{
	return held->ended && held->ended < collector->started;
}

/* Brings the ledger's process up to date with its slot. Returns it, or NULL if memory ran out. */
struct process *collect_process(const struct collector *collector, const struct core_process *held);

/* Sends EVENT_PLACED for the @process in @slot, if the run has groups and a hook has seen it. */
void collect_placement(const struct collector *collector, u32 slot, struct process *process);

void collector_release(struct collector *collector);

/* The rest return 0 or a negative errno. */

int collector_init(struct collector *collector);

/*
 * Reads the buffer that @boundary has closed. The first call starts the run, and drops the buffer.
 */
int collect_interval(struct collector *collector, u64 boundary);

/*
 * Takes the samples that reached the closed buffer after it was read. Call this before the next
 * boundary opens that buffer again.
 */
int collect_late_samples(const struct collector *collector);

/* Takes both buffers of a slot that no hook writes any more, and zeroes it for its next key. */
int collect_and_clear(const struct collector *collector, enum core_table table, u32 slot);
