/* SPDX-License-Identifier: MIT */
/* Tells the loader which programs and maps of the core object belong to one view. */
#pragma once

struct btf;
struct core;
struct error;

enum program_role {
	PROGRAM_HOOK,
	PROGRAM_EARLY_HOOK,  /* runs before the core's hooks on the same tracepoint */
	PROGRAM_AT_START,    /* a raw_tp program that runs once on each CPU */
	PROGRAM_AT_BOUNDARY, /* a task iterator that runs after the open waits have been charged */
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
	MAP_PER_THREAD, /* an entry for each thread slot */
	MAP_BIT_PER_THREAD,
	MAP_PER_CPU,
	MAP_SAMPLE_RING, /* a ring buffer that holds half a second of usual stacks */
};

/* While the view is off, its programs are not loaded and its maps are not made. */
struct bpf_view {
	/* May be NULL. Fits the programs to @kernel before they load. Returns 0 or an errno. */
	int (*prepare)(struct core *core, const struct btf *kernel, struct error *error);
	struct view_program programs[8];
	struct view_map {
		const char *name;
		enum map_size size;
	} maps[6];
};
