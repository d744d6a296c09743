/* SPDX-License-Identifier: MIT */
/* A process's memory mappings, from /proc. */
#ifndef TARGET_MAPPINGS_H
#define TARGET_MAPPINGS_H

#include "account/types.h"
#include "util/vec.h"

struct mapping {
	u64 start;
	u64 end;
	u64 offset; /* in the file */
	u64 inode;  /* 0 if there is no file */
	bool readable;
	bool executable;
	char path[]; /* from procstat's root; "" or a name in brackets if there is no file */
};

/*
 * The id under which /proc shows the memory, root and executable of the process @pid. That is
 * another thread's once the main thread has exited.
 */
int mappings_live_thread(int proc, int pid);

/*
 * Appends a struct mapping, for the caller to free, for each of the thread's, in the order of their
 * addresses. Returns 0 or a negative errno.
 */
int mappings_read(int proc, int tid, struct vec *mappings);

#endif
