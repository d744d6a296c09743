/* SPDX-License-Identifier: MIT */
/* The evidence about what goes on inside one runtime, or the sum of that for a target. */
#pragma once

#include "records/record.h"

#define RUNTIME_LABEL_SIZE 40

/* All zeros has seen no record. */
struct runtime_evidence {
	char unread[RUNTIME_LABEL_SIZE]; /* a runtime whose frames procstat could not read, or "" */
	/* From `gc` records. */
	u64 collections;
	u64 pause_ns;
	u64 collector_ns;
	u64 sampled_gc_ns; /* running time that the profile found in a collector */
	u64 mutex_wait_ns; /* of goroutines */
};

/* Takes any record. */
void runtime_evidence_add(struct runtime_evidence *runtimes, const struct record *record);

static inline u64 gc_oncpu_ns(const struct runtime_evidence *runtimes)
{
	return (runtimes->collections ? runtimes->collector_ns : 0) + runtimes->sampled_gc_ns;
}
