/* SPDX-License-Identifier: MIT */
/* Picking, for an error message, the names that someone may have meant. */
#pragma once

#include <stddef.h>

#define NEAR_COUNT 3
#define NEAR_NAME_SIZE 64
#define NEAR_TEXT_SIZE (NEAR_COUNT * (NEAR_NAME_SIZE + 2) + 20)

/* Set `wanted`, and zero the rest. `wanted` may change between calls of near_offer(). */
struct near_names {
	const char *wanted;
	size_t count;
	char names[NEAR_COUNT][NEAR_NAME_SIZE]; /* the nearest first */
	unsigned int distances[NEAR_COUNT];
};

/* Keeps @name if it is among the NEAR_COUNT closest to `wanted` so far, and close enough. */
void near_offer(struct near_names *near, const char *name);

/* " (did you mean a, b?)", or "" if none was near. Returns @out. */
char *near_text(const struct near_names *near, char out[NEAR_TEXT_SIZE]);
