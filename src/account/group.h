/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What decides a process's group, and how it counts there. */
#pragma once

#include "account/types.h"

#define HOSTNAME_SIZE 65
#define RSS_UNKNOWN (~0ULL)

/* The sums of a process under VIEW_GROUP, whose dimension is 0. They are as in /proc/PID/io. */
enum {
	TRAFFIC_READ_BYTES,
	TRAFFIC_WRITE_BYTES,
};

/* Whether a task has been told to yield to others, as a batch job is. */
BPF_HOST_INLINE bool priority_is_low(u32 policy, int nice)
{
	const u32 batch = 3, idle = 5; /* SCHED_BATCH and SCHED_IDLE */

	return nice > 0 || policy == batch || policy == idle;
}
