/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of the group view. The programs in group_hooks.bpf.h do its work. */
#pragma once

#include "bpf/kernel/tables.bpf.h"
#include "bpf/views/group_abi.h"

/* A thread's disk traffic, as it was last read. */
struct disk_traffic {
	u64 read_bytes;
	u64 write_bytes;
	u64 was_read;
};

MAPPED_ARRAY(group_placements, struct core_placement) /* by process */
ARRAY(group_traffic, struct disk_traffic)	      /* by thread */

static __always_inline void group_on_new_thread(u32 slot)
{
	struct disk_traffic *seen = group_traffic_at(slot);

	if (seen)
		*seen = (struct disk_traffic){ 0 };
}
