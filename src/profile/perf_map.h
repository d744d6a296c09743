/* SPDX-License-Identifier: MIT */
/*
 * The names that a JIT gives its code in /tmp/perf-PID.map. Each line is "START SIZE NAME", with
 * the numbers in hexadecimal. The target writes the file, so nothing in it is trusted.
 */
#pragma once

#include <stddef.h>

#include "profile/lineage.h"
#include "target/reader.h"

#define MAX_PERF_MAP_BYTES (32 << 20) /* of memory, for all the maps */

struct perf_map;

/* Returns an empty map, or NULL if memory ran out. *@bytes counts the memory of all maps. */
struct perf_map *perf_map_new(size_t *bytes);

/*
 * Reads what the file of the first process of @lineage has gained, or all of it if it was written
 * anew. Returns false, and keeps the names, if there is no such file.
 */
bool perf_map_refresh(struct perf_map *map, struct reader *reader, struct lineage lineage);

/* The latest name for the code at @address, or NULL. It lasts until the next refresh. */
const char *perf_map_find(const struct perf_map *map, u64 address);

/* @map may be NULL. */
void perf_map_free(struct perf_map *map);
