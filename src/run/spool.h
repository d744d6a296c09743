/* SPDX-License-Identifier: MIT */
/* Holding back what a pipe or a terminal will not take yet, so that no reader can stop the run. */
#ifndef RUN_SPOOL_H
#define RUN_SPOOL_H

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "util/vec.h"

#define MAX_SPOOLS 16

/* All zeros is an empty set. */
struct spools {
	struct vec all;
	timer_t alarm;
};

/*
 * A stream that never waits, and leads to where @file does. Those for one pipe or terminal are one
 * stream. It is @file itself for a regular file, or if no other can be made. @name is kept.
 */
FILE *spools_wrap(struct spools *spools, FILE *file, const char *name);

/* Writes what the readers will take now. */
void spools_pump(struct spools *spools);

/* Bytes held back, in all. @name, unless NULL, is set to that of a stream that has some. */
size_t spools_backlog(const struct spools *spools, const char **name);

/* Fills in up to MAX_SPOOLS of @fds with what to wait for, and returns how many. */
size_t spools_poll_on(const struct spools *spools, struct pollfd *fds);

/* The errno with which writing to @file, one of spools_wrap()'s, has failed; else 0. */
int spools_failure(const struct spools *spools, const FILE *file);

/* Drops whatever is still held back. */
void spools_close(struct spools *spools);

#endif
