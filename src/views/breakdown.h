/* SPDX-License-Identifier: MIT */
/* How a time divides among names, for the end of a sentence: " gzip 68%, nginx 30%, others 2%". */
#pragma once

#include "records/labels.h"
#include "util/map.h"
#include "views/fields.h"

#define MOST_PARTS_SAID 5
/* The sums of a damaged run can wrap round, and give a share of 22 digits. */
#define SHARE_SIZE 32
#define BREAKDOWN_SIZE ((size_t)(MOST_PARTS_SAID + 1) * (WAKER_SIZE + SHARE_SIZE))

struct breakdown_part {
	u64 ns;
	char name[WAKER_SIZE];
};

/* All zeros is an empty one. */
struct breakdown {
	u64 ns;
	struct vec parts;
	struct map by_name;
};

/*
 * Adds @ns to the part of that name, and returns it, or NULL if memory ran out. A part has @size
 * bytes, and begins with a struct breakdown_part.
 */
void *breakdown_add(struct breakdown *breakdown, const char *name, u64 ns, size_t size);

/* The largest part of a breakdown that is not empty. */
const struct breakdown_part *breakdown_largest(struct breakdown *breakdown);

/* Names up to @most parts, the largest first. It leaves out those under 1%. Returns @out. */
const char *breakdown_say(char out[BREAKDOWN_SIZE], struct breakdown *breakdown, size_t most);

void breakdown_clear(struct breakdown *breakdown);
