/* SPDX-License-Identifier: MIT */
/*
 * Stores the call stacks for the state machine in account/call_stack.h. If the run draws a call
 * tree, each stack also has its path in that tree.
 */
#pragma once

#include "account/frames.h"
#include "tracefs/tracker.h"

/* A stack is stored only while it has a call on it. */
struct stored_stack {
	struct call_stack stack;
	struct tracker *tracker;
	struct stack_level {
		struct frame frame; /* saved while another call is above it */
		struct spent mark;  /* for its span: the thread's counters at its entry */
	} * levels;		    /* by depth from 1 */
	u64 room;
	const struct thread_group *group; /* NULL for procstat itself */
	u32 tid;			  /* of its latest hit */
	struct call_path path;		  /* the same calls, and any kernel calls above them */
	bool goroutine;
};

/* @id is from frame_stack_id(), and @task is NULL for procstat itself. */
struct stored_stack *frames_find(const struct tracker *tracker, const struct task *task, u64 id);

/* Like frames_find(), but adds the stack if it is missing. NULL if memory ran out. */
struct stored_stack *frames_find_or_add(struct tracker *tracker, const struct task *task, u64 id);

void frames_drop_if_empty(struct tracker *tracker, const struct task *task, u64 id);

/* Reports the calls that are open at the last boundary. Returns 0 or -ENOMEM. */
int frames_take_open(struct tracker *tracker, u64 time);

/*
 * These forget stacks. Their open calls are counted as untimed when the run ends. In the call tree
 * those calls end at @time or, if that is 0, at the last event on their stack.
 */
void frames_forget_task(struct tracker *tracker, const struct task *task, u64 time);
void frames_forget_group(struct tracker *tracker, const struct thread_group *group);
void frames_forget(struct tracker *tracker, u64 time);
