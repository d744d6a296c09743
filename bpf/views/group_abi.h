/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs of the group view and the loader share. */
#pragma once

#include "account/group.h"
#include "account/member.h"
#include "bpf/abi/events.h"

/* Where a process was at the latest boundary, or when it exited. */
struct core_placement {
	u64 birth; /* tells the process from an earlier one in the same slot */
	u64 cgroup_id;
	u64 rss_pages;
	u8 in_kernel;
	u8 low_priority;
	u8 has_hostname;
	char hostname[HOSTNAME_SIZE];
};

/* Of this event, only the kind is set. */
struct core_cgroup_event {
	struct core_event event;
	u64 id;
	char path[TRACED_PATH_SIZE];
};
