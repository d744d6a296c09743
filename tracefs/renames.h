/* SPDX-License-Identifier: MIT */
/*
 * Works out which thread a task_rename record is about, on the kernels (6.17, 6.18) that leave out
 * its id. A thread names itself by exec or prctl(), and any thread of its process through /proc.
 */
#pragma once

#include "tracefs/tracker.h"

/* Returns NULL if no known thread fits. Of equally likely ones, it takes the newest. */
struct task *renamed_task(struct tracker *tracker, struct task *caller, union comm from,
			  union comm to, u64 time);

extern const struct event_spec prctl_events[];
