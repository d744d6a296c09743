/* SPDX-License-Identifier: MIT */
/* A view's part in the loader: its programs and maps, and any code of its own. */
#pragma once

#include "bpf/abi/tables.h"
#include "source/source.h"

struct btf;
struct collector;
struct core;

#define VIEW_PROGRAMS 8

enum program_role {
	PROGRAM_HOOK,
	PROGRAM_EARLY_HOOK,  /* runs before the core's hooks on the same tracepoint */
	PROGRAM_AT_START,    /* a raw_tp program that runs once on each CPU */
	PROGRAM_AT_BOUNDARY, /* an iterator or a raw_tp, run after the open waits are charged */
	PROGRAM_BY_HAND,     /* the view's own code attaches it */
};

struct view_program {
	const char *name;
	enum program_role role;
	/* For a PREEMPTIBLE_HOOK: its tracepoint, as tracefs names it. */
	const char *group;
	const char *event;
};

enum map_size {
	MAP_AS_DECLARED,
	MAP_PER_THREAD,		  /* an entry for each thread slot */
	MAP_PER_THREAD_FOR_SPANS, /* the same, but made only in a run that has spans */
	MAP_PER_PROCESS,
	MAP_PER_CPU,
};

/* While the view is off, its programs are not loaded and its maps are not made. */
struct bpf_view {
	struct view_program programs[VIEW_PROGRAMS];
	struct view_map {
		const char *name;
		enum map_size size;
	} maps[6];

	/* Any of these may be NULL. They return 0 or a negative errno, and then fill any @error. */

	/* Runs before the object is loaded. */
	int (*prepare)(struct core *core, const struct btf *kernel, const struct config *run,
		       struct error *error);
	/* Attaches what libbpf cannot attach by itself. It may ask for a new load with `retry`. */
	int (*attach)(struct core *core);
	/* Adds one of the view's keyed sums to the ledger, if it is more than one number. */
	int (*add_sum)(const struct core *core, struct ledger *ledger, struct aggregate_key key,
		       struct core_object object, const struct sum_value *value);

	/* A view that works between boundaries has the rest. A failed open is closed too. */
	int (*open)(const struct collector *collector, void **self, struct error *error);
	/* Runs once the members are known, just before the first boundary. It may be NULL. */
	int (*start)(void *self);
	/* Does what is due, and sets @due_in_ns to the time until the next poll, if one is due. */
	int (*poll)(void *self, u64 *due_in_ns);
	/* Brings the ledger up to the boundary at @time into the run, once that is collected. */
	int (*settle)(void *self, u64 time, bool last);
	void (*close)(void *self);
};
