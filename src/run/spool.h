/* SPDX-License-Identifier: MIT */
/* A spool buffers what a pipe or terminal cannot take yet, so that no reader can block the run. */
#pragma once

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
	timer_t alarm; /* interrupts a write that blocks */
};

/*
 * Returns a stream that writes to the same place as @file, but never blocks. Files that are the
 * same pipe or terminal share one stream. Returns @file itself if it is a regular file, or if no
 * spool can be made. @name is for messages, and is not copied.
 */
FILE *spools_wrap(struct spools *spools, FILE *file, const char *name);

/* Writes as much as the readers will take now. */
void spools_pump(struct spools *spools);

/* Returns the bytes held by all spools. @name, unless NULL, gets the name of one that has some. */
size_t spools_backlog(const struct spools *spools, const char **name);

/* Fills an entry of @fds for each spool that holds data. Returns how many, at most MAX_SPOOLS. */
size_t spools_poll_on(const struct spools *spools, struct pollfd *fds);

/* Returns the errno of a failed write to @file, a stream from spools_wrap(), or else 0. */
int spools_failure(const struct spools *spools, const FILE *file);

/* Closes the spools, and drops whatever they still hold. */
void spools_close(struct spools *spools);
