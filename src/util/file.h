/* SPDX-License-Identifier: MIT */
/* Helpers for small files, numbered directories such as /proc's, and the limit on open files. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "util/error.h"
#include "util/util.h"

/* In the next three, @path is a format, and is relative to @dir, which may be AT_FDCWD. */

/* Reads up to @size - 1 bytes and terminates them. Returns their count, or a negative errno. */
PRINTF_LIKE(4, 5) ssize_t file_read(int dir, char *out, size_t size, const char *path, ...);

/* These return NULL and set errno on failure. */
PRINTF_LIKE(2, 3) FILE *file_open(int dir, const char *path, ...);
PRINTF_LIKE(2, 3) DIR *dir_open(int dir, const char *path, ...);

/*
 * Finds @program in @dirs as execvp() does in PATH, and writes its @path. NULL means the default
 * directories. Returns 0, or the positive errno that execvp() would give.
 */
int program_find(const char *program, const char *dirs, char path[PATH_MAX]);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * Mounts a file system without attaching it anywhere, so nobody else sees it. Returns a descriptor
 * of its root, whose closing unmounts it, or a negative errno.
 */
int mount_detached(const char *type);

/* The next entry whose name is a positive number, or 0 at the end. */
int dir_next_number(DIR *dir);

/* Raises the soft limit on open files to the hard one. Call it only after forking a command. */
void files_allow_more(void);

#define FEW_FILES 8
#define MANY_FILES 64

/*
 * Returns 0 if @wanted more files, at most MANY_FILES, can be opened, or else a negative errno.
 * Many callers treat a failed open as a file that has gone, so call this after anything that keeps
 * files open.
 */
int files_spare(int wanted, struct error *error);

/* For a new helper process: closes every descriptor but these three, which need not differ. */
void close_all_but(int first, int second, int third);
