/* SPDX-License-Identifier: MIT */
/* What a thread waits for, by the names of the kernel functions that it sleeps in. */
#pragma once

#include <stddef.h>

#include "account/sleep.h"

enum kernel_wait {
	KERNEL_WAIT_UNKNOWN,
	KERNEL_WAIT_OVER_HIGH, /* the penalty for exceeding memory.high */
	KERNEL_WAIT_RECLAIM,
	KERNEL_WAIT_COMPACTION,
	KERNEL_WAIT_ADDRESS_SPACE,
	KERNEL_WAIT_DIRECTORY,
	KERNEL_WAIT_FILE, /* an inode's lock, or that of a file's position */
	KERNEL_WAIT_RCU,
	KERNEL_WAIT_JOURNAL,
	KERNEL_WAIT_DIRTY_PAGES,
	KERNEL_WAIT_FUSE,
	KERNEL_WAITS,
};

/* Picks one of the @count @names of a stack, which begins at its innermost frame. May give NULL. */
const char *function_that_explains(const char *const *names, size_t count);

/* @function is such a name, or one from /proc/PID/wchan, or NULL. */
enum kernel_wait kernel_wait_in(const char *function);

/* SLEEP_UNKNOWN if the system call has to tell. */
enum sleep_reason kernel_wait_reason(enum kernel_wait wait);
