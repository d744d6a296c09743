/* SPDX-License-Identifier: MIT */
/* Following a path one name at a time, where someone else may have put links in it. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * The functions for outputs come first. Each returns a negative errno on failure. If procstat may
 * write to any file, as root may, they fail with this one at a symbolic or hard link that another
 * user could have made, and so never write where that user chooses.
 */
#define EFOREIGN_LINK EMLINK

/* Returns 0 unless the way to @path fails. With @replacing, its last name is not followed. */
int path_check(const char *path, bool replacing);

/* Opens @path for writing without emptying it, and returns the descriptor. */
int path_open_output(const char *path, bool *created);

/* Removes the file that path_open_output() created. */
void path_remove(const char *path);

#define DRAFT_SUFFIX ".procstat-new" /* path_replace() writes to this name first */

/*
 * Replaces @path atomically, so that no reader sees a partial file. If @text is NULL, it only
 * checks that it could.
 */
int path_replace(const char *path, const char *text, size_t size);

/*
 * Finds @path as a process whose root is the directory @root would. Returns an O_PATH descriptor,
 * or -1 with errno set.
 */
int path_find_in_root(int root, const char *path);
