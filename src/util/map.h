/* SPDX-License-Identifier: MIT */
/* A hash table from a pair of integers to a pointer. All zeros is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/vec.h"

struct map_entry {
	uint64_t key[2];
	void *value; /* NULL in a free entry */
};

struct map {
	struct map_entry *entries;
	size_t room; /* a power of two */
	size_t count;
};

/* The map must not change during the walk. */
#define map_for_each(item, map)                                          \
	for (size_t item##_at = 0; item##_at < (map)->room; item##_at++) \
		if (((item) = (map)->entries[item##_at].value))

void *map_get(const struct map *map, uint64_t first, uint64_t second);

/* Adds or replaces. @value is not NULL, and stays the caller's. Returns 0 or -ENOMEM. */
int map_put(struct map *map, uint64_t first, uint64_t second, void *value);

/*
 * Finds a value, or adds one of @size zero bytes. A new one is also appended to @list, unless that
 * is NULL. Returns NULL if memory ran out.
 */
void *map_find_or_add(struct map *map, uint64_t first, uint64_t second, struct vec *list,
		      size_t size);

/*
 * Hashes @text to a key. @key is 0, or an earlier result to combine it with. Collisions are rare
 * enough to ignore.
 */
uint64_t map_key_of(uint64_t key, const char *text);

/* Returns the value that was removed, if any. */
void *map_remove(struct map *map, uint64_t first, uint64_t second);

/* Empties the map, calling @release (which may be NULL) on each value. */
void map_clear(struct map *map, void (*release)(void *));
