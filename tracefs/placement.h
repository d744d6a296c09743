/* SPDX-License-Identifier: MIT */
/* Keeps track of which processes are inside a cgroup target, from the cgroup trace events. */
#pragma once

#include "tracefs/tracker.h"

/* Decides if @child, just cloned by @parent with @flags, is in the cgroup. 0 or -ENOMEM. */
int placement_of_child(struct tracker *tracker, const struct task *parent,
		       struct thread_group *child, u64 flags, u64 time);

extern const struct event_spec cgroup_events[];
