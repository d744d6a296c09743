/* SPDX-License-Identifier: MIT */
/* The distinct stacks of a profile, and their functions' names. Each is stored once. */
#pragma once

#include "account/profile.h"
#include "stats/runtime_sums.h"
#include "util/map.h"

#define MAX_STACK_BYTES (32 << 20) /* for all stacks and names */
#define MAX_PROFILE_ROWS 131072	   /* a row is one stack of one owner, in one activity */
#define MAX_FRAMES (MAX_USER_FRAMES + MAX_KERNEL_FRAMES)
#define LONGEST_FRAME_NAME 1024

#define NO_STACK 0 /* the number of a stack that found no room */

/* What a stack's thread was about, beyond its activity. */
struct stack_marks {
	enum runtime_lock lock; /* that it waited for */
	bool gc;		/* it was in a garbage collector */
	bool in_request;	/* it slept idly with a request open */
};

struct stack {
	struct stack_marks marks;
	u32 number;
	u32 count;
	u32 kernel_frames;
	bool complete;	      /* it reaches the thread's first function */
	const char *caller;   /* the innermost of the program's own functions, or NULL */
	const char *frames[]; /* from the root; the kernel's come last */
};

/* All zeros is an empty table. */
struct stack_table {
	struct vec stacks; /* by number, from 1 */
	struct map by_content;
	struct map names;
	size_t bytes;
	u64 draws;	/* the state of stats/profile_shares.c */
	u64 generation; /* each time that the table is thinned, its stacks get new numbers */
};

#define RECENT_SAMPLES 8192

/* The latest samples, by which a stall is given its code. */
struct recent_samples {
	u64 count;
	struct recent_sample {
		u64 time; /* from the start of the run */
		u32 slot; /* the thread's, in the source */
		u32 stack;
		u32 activity;
	} of[RECENT_SAMPLES];
};

/* Returns the table's copy of @name, or NULL if there is no room for it. */
const char *stack_table_name(struct stack_table *table, const char *name);

/* Returns the number of the table's copy of @stack, or NO_STACK. Its names must be the table's. */
u32 stack_table_add(struct stack_table *table, const struct stack *stack);

/* The same for a stack whose names are not the table's. @model has all but its @frames. */
u32 stack_table_copy(struct stack_table *table, const struct stack *model,
		     const char *const *frames);

/* NULL for NO_STACK. */
static inline const struct stack *stack_table_at(const struct stack_table *table, u32 number)
{
	return number == NO_STACK ? NULL : table->stacks.items[number - 1];
}

void stack_table_clear(struct stack_table *table);

/* The sums of the profile's aggregate. */
enum profile_sum {
	PROFILE_SAMPLES,
	PROFILE_REPEATS, /* those of them that a held sample gave, with no new copy */
	PROFILE_HELD_NS, /* the time that the repeats stand for, which is known */
	PROFILE_NS,	 /* the stack's share of the time; see stats/profile_shares.h */
	PROFILE_SUMS,
};

static inline u64 profile_dimension(u32 activity, u32 stack)
{
	return (u64)stack << KIND_BITS | activity;
}

static inline u32 profile_activity(u64 dimension)
{
	return (u32)(dimension % (1U << KIND_BITS));
}

static inline u32 profile_stack(u64 dimension)
{
	return (u32)(dimension >> KIND_BITS);
}
