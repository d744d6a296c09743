/* SPDX-License-Identifier: MIT */
/*
 * Stores the call stacks that account/call_stack.h moves. If the run draws a call tree, each stack
 * also has its path in that tree.
 */
#pragma once

#include "account/frames.h"
#include "tracefs/tracker.h"

/* It exists only while it has a call on it. */
struct stored_stack {
	struct call_stack stack;
	struct tracker *tracker;
	struct frame *under; /* the saved frames, by depth from 1 */
	u64 room;
	struct call_path path; /* the same calls, and any kernel calls above them */
	bool goroutine;
};

/* @id is from frame_stack_id(), and @task is NULL for procstat itself. */
struct stored_stack *frames_find(const struct tracker *tracker, const struct task *task, u64 id);

/* The same, but it adds a stack that is missing. NULL if memory ran out. */
struct stored_stack *frames_need(struct tracker *tracker, const struct task *task, u64 id);

void frames_drop_if_empty(struct tracker *tracker, const struct task *task, u64 id);

/*
 * These forget stacks. Their calls become untimed when the run ends. In the call tree they end at
 * @time, or with 0 at the last event on their stack.
 */
void frames_forget_task(struct tracker *tracker, const struct task *task, u64 time);
void frames_forget_group(struct tracker *tracker, const struct group *group);
void frames_forget(struct tracker *tracker, u64 time);
