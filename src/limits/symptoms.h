/* SPDX-License-Identifier: MIT */
/* What the target suffered during the run. A limit that was hit held it back only if this fits. */
#pragma once

#include "stats/ledger.h"

/* Where the source cannot tell, a figure has all of the time that may belong to it. */
struct symptoms {
	u64 run_ns;
	u64 wait_ns; /* for a CPU, without the time that is known to be throttled */
	u64 throttled_ns;
	u64 memory_ns;	/* reclaiming memory, or asleep for it */
	u64 storage_ns; /* asleep on the disk, or in a page fault */
};

struct symptoms symptoms_of(const struct ledger *ledger, u64 run_ns);
struct symptoms symptoms_of_group(const struct group *group, const struct ledger *ledger,
				  u64 run_ns);

/* Whether @ns is enough of the run to have held anything up. */
static inline bool symptom_is_long(const struct symptoms *symptoms, u64 ns)
{
	return ns >= symptoms->run_ns / 20;
}
