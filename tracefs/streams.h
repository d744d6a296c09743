/* SPDX-License-Identifier: MIT */
/* Reading the per-CPU buffers of several instances as one sequence, in order of time. */
#pragma once

#include "account/types.h"
#include "tracefs/mount.h"
#include "util/vec.h"

struct trace_record {
	struct tracefs_instance *instance;
	u64 time;
	u32 cpu;
	u32 size;
	const u8 *data;
};

/* Set the functions and the context, and zero the rest. */
struct streams {
	/* Each returns 0, or a negative errno that stops the reading. */
	int (*on_record)(void *context, const struct trace_record *record);
	/* A buffer's records after @latest and up to @until were partly overwritten unread. */
	int (*on_gap)(void *context, const struct trace_record *latest, u64 until);
	void *context;
	struct vec all;
	struct vec heap;
	u64 lost; /* records */
};

/* Adds the buffers of @instance, or of the top level. Returns 0 or a negative errno. */
int streams_add(struct streams *streams, struct tracefs_instance *instance, u32 cpu_count);

/* Passes on every record from before @time. Returns 0 or a negative errno. */
int streams_read(struct streams *streams, u64 time);

void streams_close(struct streams *streams);
