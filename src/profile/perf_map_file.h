/* SPDX-License-Identifier: MIT */
/* The reader's job of finding a process's perf map, and reading what the file has gained. */
#pragma once

#include <sys/types.h>

#include "profile/lineage.h"
#include "target/reader.h"

#define LONGEST_PERF_MAP (1LL << 30)

/* How far a perf map has been read. All zeros is a map that has not been found yet. */
struct perf_map_position {
	long own_pid; /* the process's PID in its own namespace, which names the file */
	u64 device;
	u64 inode;
	off_t read_to;
	char tail[32]; /* the bytes before `read_to`, which show whether the file was rewritten */
	size_t tail_size;
};

struct perf_map_request {
	struct lineage lineage;
	struct perf_map_position position;
};

/*
 * Replies with a position and the bytes that follow it. The position is the request's, or the
 * file's start if the file is new or was rewritten. Returns -ENOENT if the process has no map, or
 * if it is another user's or older than the process.
 */
reader_job perf_map_file_read;
