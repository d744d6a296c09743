/* SPDX-License-Identifier: MIT */
/*
 * Works out which thread a task_rename record is about, on the kernels (6.17, 6.18) that leave out
 * its id. A thread can rename itself by exec or prctl(), and can rename any thread of its process
 * through /proc.
 */
#pragma once

#include "tracefs/tracker.h"

/* Returns the likeliest thread, the newest in a tie, or NULL if no known thread fits. */
struct task *renamed_task(struct tracker *tracker, struct task *caller, union comm from,
			  union comm to, u64 time);

extern const struct event_spec prctl_events[];
