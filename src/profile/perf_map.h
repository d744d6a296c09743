/* SPDX-License-Identifier: MIT */
/*
 * The names that a JIT gives its code in /tmp/perf-PID.map. Each line is "START SIZE NAME", with
 * the numbers in hexadecimal. The target writes the file, so nothing in it is trusted.
 */
#pragma once

#include <stddef.h>

#include "account/types.h"

#define MAX_PERF_MAP_BYTES (32 << 20) /* of memory, for all the maps that are open */

struct perf_map;

/*
 * Opens the map of the process @pid, in its own root and under its own PID. Returns NULL if there
 * is none, or if it is another user's or older than the process. *@bytes counts the maps' memory.
 */
struct perf_map *perf_map_open(int proc, int pid, size_t *bytes);

/* The same for an open file, which the map takes over even on failure. */
struct perf_map *perf_map_adopt(int fd, size_t *bytes);

/* Reads what the file has gained, or all of it if it was written anew. */
void perf_map_refresh(struct perf_map *map);

/* The latest name for the code at @address, or NULL. It lasts until the next refresh. */
const char *perf_map_find(const struct perf_map *map, u64 address);

/* @map may be NULL. */
void perf_map_close(struct perf_map *map);
