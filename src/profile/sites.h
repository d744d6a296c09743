/* SPDX-License-Identifier: MIT */
/* A site is one address in a file's code: its function's name, and how to unwind from there. */
#pragma once

#include "profile/cfi.h"
#include "profile/images.h"
#include "stats/profile_stacks.h"

#define MAX_SITES 65536 /* past this, all are forgotten and worked out again as needed */

struct site {
	const char *name; /* the stack table's, or NULL if that is full */
	u64 into;	  /* the distance from its function's start, or 0 if that is not known */
	u64 called;	  /* as image_call_ending_at() gives it */
	bool is_plumbing; /* it is in the C library or a language's runtime, not in the program */
	bool in_runtime_file;
	bool has_rule;
	struct cfi_rule rule; /* `outermost` is set even without one */
	struct cfi_op ops[];
};

/*
 * Finds or makes the site for an @offset in the image's file. It lasts until the next call. Returns
 * NULL if memory ran out. @sites is freed with map_clear(sites, free).
 */
const struct site *site_find_or_add(struct map *sites, struct stack_table *names,
				    const struct image *image, u64 offset);
