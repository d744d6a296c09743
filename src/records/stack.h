/* SPDX-License-Identifier: MIT */
/* Reads `stack` records in the one way that tables, flame graphs and files show them. */
#pragma once

#include "records/record.h"
#include "stats/profile_stacks.h"

#define NO_STACK_NAME "(no stack)"
#define INCOMPLETE_NAME "(incomplete)"
#define ACTIVITY_SIZE 48

struct named_frame {
	const char *name;
	bool in_kernel;
};

/* It borrows its names from a record, and from `activity`. */
struct stack_path {
	size_t count;
	struct named_frame frames[MAX_FRAMES + 4]; /* from the root */
	char activity[ACTIVITY_SIZE]; /* such as "running", "blocked: disk", "peer: io" or "idle:
					 poll" */
};

/* What a path has beside the functions. */
enum stack_extra {
	WITH_OWNER = 1, /* first, the name of the process, or with --threads the thread's */
	WITH_ACTIVITY_FIRST = 2, /* before that */
	WITH_ACTIVITY_LAST = 4,	 /* unless the thread was running */
};

static inline bool has_stack(const struct record *record)
{
	return type_has(record->type, F_frames) && !record->type->defines;
}

static inline bool stack_is_running(const struct record *record)
{
	return !strcmp(record_text(record, F_state), "running");
}

/* Whether the thread looks parked, but its frames show that it waits for its runtime's lock. */
static inline bool stack_awaits_runtime_lock(const struct record *stack)
{
	return record_has(stack, F_wchan) && record_number(stack, F_idle) &&
	       !strcmp(record_text(stack, F_reason), "lock");
}

/* Copies a frame's @name without its line: "f (a.py:12)" gives "f (a.py)". Returns @out. */
const char *function_of_frame(char out[LONGEST_FRAME_NAME], const char *name);

/* Fills @path. A stack that is incomplete, or has no frames, gets a root that says so. */
void stack_path_of(struct stack_path *path, const struct record *record, unsigned int extras);
