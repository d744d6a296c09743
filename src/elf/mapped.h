/* SPDX-License-Identifier: MIT */
/* The file behind a mapping. @proc is an open /proc, and @tid a live thread of the process. */
#pragma once

#include <limits.h>

#include "target/mappings.h"

/* Whether the file had been removed or replaced, so that its path leads to another or to none. */
bool mapped_is_deleted(const struct mapping *mapping);

/* Gives the file's path as the process sees it. /proc shows it from procstat's root. */
void mapped_path(int proc, int tid, const struct mapping *mapping, char path[PATH_MAX]);

/*
 * Opens the very file that is mapped, through /proc/PID/map_files. That needs more privilege than
 * opening a path does. Returns -1 on failure, or if it is not a regular file.
 */
int mapped_open(int proc, int tid, const struct mapping *mapping);
