/* SPDX-License-Identifier: MIT */
/* Small files, and the kernel's numbered directories. */
#ifndef UTIL_FILE_H
#define UTIL_FILE_H

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "util/error.h"
#include "util/util.h"

/*
 * In the first three the path is a format, and relative to the directory @dir, which may be
 * AT_FDCWD.
 */

/* Reads up to @size - 1 bytes and terminates them. Returns their count, or a negative errno. */
PRINTF_LIKE(4, 5) ssize_t file_read(int dir, char *out, size_t size, const char *path, ...);

/* These return NULL and set errno on failure. */
PRINTF_LIKE(2, 3) FILE *file_open(int dir, const char *path, ...);
PRINTF_LIKE(2, 3) DIR *dir_open(int dir, const char *path, ...);

/*
 * Searches @dirs, which may be NULL, as execvp() does PATH. Returns 0, or the errno that it would
 * give.
 */
int program_find(const char *program, const char *dirs, char path[PATH_MAX]);

#define FILE_DRAFT_SUFFIX ".procstat-new" /* file_replace() writes to this name first */

/*
 * Puts a new file in the place of @path in one step, so that no reader sees a part of it. With
 * @text as NULL it only tries whether it could. Returns 0 or a negative errno.
 */
int file_replace(const char *path, const char *text, size_t size);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Mounts a file system nowhere: nobody else sees it, and it goes with the descriptor returned. */
int mount_detached(const char *type);

/* The next entry whose name is a positive number, or 0 at the end. */
int dir_next_number(DIR *dir);

/* Raises the limit on open files as far as it goes. A command has been forked by then. */
void files_allow_more(void);

#define FEW_FILES 8
#define MANY_FILES 64

/*
 * Whether that many more files can be opened. Many callers treat a failed open as a file that has
 * gone, so this is asked after each step that keeps files open.
 */
int files_spare(int wanted, struct error *error);

#endif
