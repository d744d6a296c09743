/* SPDX-License-Identifier: MIT */
/* The probes that a run needs, and the functions that they time. A source attaches them. */
#ifndef MODEL_PROBE_H
#define MODEL_PROBE_H

#include "account/probe.h"
#include "model/call_tree.h"
#include "util/error.h"
#include "util/vec.h"

#define MAX_FUNCTIONS 10000
#define MAX_KERNEL_FUNCTIONS 100
#define NO_FUNCTION (~0U)

enum file_kind {
	FILE_PROGRAM,
	FILE_LIBRARY,
	FILE_OWN, /* procstat's executable */
};

/* A file with probes in it. It is held open, for its path may mean nothing here, or have gone. */
struct probed_file {
	int fd;
	char link[32]; /* a path to it for the kernel */
	char *path;    /* as the target sees it */
	enum file_kind kind;
	void *mapping;
	size_t size;
};

enum probe_kind {
	PROBE_USER,
	PROBE_KERNEL,
	PROBE_TRACEPOINT,
};

struct probe {
	enum probe_kind kind;
	bool on_return;
	const struct probed_file *file; /* for PROBE_USER */
	u64 offset;
	u64 semaphore;	   /* its offset, or 0 */
	const char *name;  /* for the others. The plan keeps a copy */
	const char *group; /* a tracepoint's, likewise; its `offset` is its id */
	u64 cookie;
};

struct function {
	char *name; /* demangled */
	char *symbol;
	char *object;
	const char *untimed; /* why none of its calls can be timed, or NULL */
	bool unprobed;	     /* nor counted */
	bool return_probe;
	bool goroutines;      /* it runs on them, so a thread's clock says nothing about it */
	bool own;	      /* it is procstat's, and stands for others' cost */
	bool helper;	      /* it is only probed to see the end of calls that jump to it */
	u32 cost;	      /* the function that stands for its own, or NO_FUNCTION */
	void (*code)(void);   /* of an own one */
	struct callee callee; /* for the call tree; it has no name if it is no user function */
};

/* All zeros is an empty one. */
struct probe_plan {
	struct vec files;
	struct vec probes;
	struct vec functions;
	struct vec steps;  /* the text of each step of the chain */
	struct vec counts; /* and of each probe of --count */
	struct vec texts;
	bool for_calls_only; /* no view but the call tree needs it */
	struct vec pids;     /* if not empty, no other process can become a member */
};

/* Each of these returns NULL or -ENOMEM if memory or descriptors ran out. */
const struct probed_file *plan_add_file(struct probe_plan *plan, int fd, const char *path,
					enum file_kind kind);
int plan_add_probe(struct probe_plan *plan, struct probe probe);
char *plan_keep_text(struct probe_plan *plan, const char *text);

/*
 * Says what a source is about to do, if that is slow or costs others. With @confined it keeps to
 * `pids`.
 */
void plan_announce(const struct probe_plan *plan, bool confined);

/* Fills @error for the kernel's refusal of a probe on @what, and returns @code. */
int probe_failure(const char *what, int code, struct error *error);

/* Calls procstat's own probed functions, once a source has attached the probes. */
void plan_exercise(const struct probe_plan *plan);

void plan_release(struct probe_plan *plan);

#endif
