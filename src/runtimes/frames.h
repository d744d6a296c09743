/* SPDX-License-Identifier: MIT */
/* The user frames of one stack while it is being unwound. A runtime adds its own and hides others.
 */
#pragma once

#include "stats/profile_stacks.h"

#define JIT_FRAME "[jit]" /* code that is in no file, and has no name */

/* A stack's caller is the innermost frame of the highest rank. */
enum frame_rank {
	RANK_PLUMBING, /* the C library, a runtime or its standard library */
	RANK_LIBRARY,  /* an installed package, or code with no name of its own */
	RANK_OWN,
};

enum frame_origin {
	FRAME_NATIVE,
	FRAME_OF_ENGINE, /* native code in the runtime's own file */
	FRAME_MANAGED,	 /* a function of the runtime's language */
};

/* The names are the table's. */
struct frame {
	const char *name;
	const char *function; /* the name without its line */
	enum frame_rank rank;
	enum frame_origin origin;
};

struct frames {
	struct stack_table *table;
	struct stack_marks marks;
	bool complete;	  /* they reach the thread's first function */
	bool out_of_room; /* in the table */
	u32 count;
	struct frame of[MAX_USER_FRAMES]; /* from the innermost */
};

/* Empties the list. */
void frames_begin(struct frames *frames, struct stack_table *table);

/* Drops a frame that finds no room, or that has no name. */
void frames_add(struct frames *frames, struct frame frame);

/* Adds a FRAME_MANAGED. @line is 0 if it is not known; otherwise @function ends with "(FILE)". */
void frames_add_managed(struct frames *frames, const char *function, u32 line,
			enum frame_rank rank);

/* Whether a frame's name begins with one of @starts, which end with NULL. */
bool frames_have(const struct frames *frames, const char *const *starts);

/* The function to which the stack's time is put down, or NULL. */
const char *frames_caller(const struct frames *frames);

/*
 * What a frame shows of a source file: its path after the last @root, or else only its name. Sets
 * @found to whether there is a @root.
 */
const char *path_after(const char *path, const char *root, bool *found);

/* Converts @count code points of @width bytes each to UTF-8. Any that find no room are dropped. */
void name_from_units(char *out, size_t size, const u8 *units, size_t count, size_t width);
