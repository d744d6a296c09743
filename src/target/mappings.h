/* SPDX-License-Identifier: MIT */
/* A process's memory mappings, from /proc. */
#pragma once

#include "account/types.h"
#include "util/vec.h"

struct mapping {
	u64 start;
	u64 end;
	u64 offset; /* in the file */
	u64 device;
	u64 inode; /* 0 if there is no file */
	bool readable;
	bool executable;
	char path[]; /* from procstat's root; "" or a name in brackets if there is no file */
};

/*
 * The thread id under which /proc shows the memory, root and executable of the process @pid. That
 * is @pid until the main thread exits, and then the id of another thread.
 */
int mappings_live_thread(int proc, int pid);

/*
 * Appends a struct mapping, for the caller to free, for each mapping of the thread @tid, in order
 * of address. Returns 0 or a negative errno.
 */
int mappings_read(int proc, int tid, struct vec *mappings);

/* Returns the list that mappings_read() makes, or an empty one if that fails or does not return. */
struct vec mappings_unless_locked(int proc, int tid);
