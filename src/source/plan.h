/* SPDX-License-Identifier: MIT */
/* The probes that a run needs, and the functions that they time. A source attaches them. */
#pragma once

#include "account/latency.h"
#include "stats/call_tree.h"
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

/*
 * A file with probes in it. It is held open, because its path may be in another mount namespace, or
 * be deleted.
 */
struct probed_file {
	int fd;
	char link[32]; /* a path to it for the kernel */
	char *path;    /* as the target sees it */
	enum file_kind kind;
	u32 index; /* in the plan's `files` */
	u64 inode;
	bool loaded;  /* a member had it mapped when the plan was made */
	bool watched; /* a member that loads it hits a probe */
	/* While no outsider runs it, its probes may be file-wide, to count new members at once. */
	bool may_be_wide;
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
	bool only_if_wide; /* it serves only to notice an outsider that loads the file */
	const struct probed_file *file; /* for PROBE_USER */
	u64 offset;
	u64 semaphore;	   /* the USDT semaphore's offset, or 0 */
	const char *name;  /* for the other kinds; the plan keeps a copy */
	const char *group; /* a tracepoint's, likewise; its `offset` is its id */
	u64 cookie;
	/*
	 * BPF attaches only the first of the probes on one instruction, and runs the rest from it.
	 * From Linux 6.12, a thread that is preempted in one uprobe skips any other that is
	 * detached meanwhile, as the file-wide ones are when they narrow.
	 */
	u32 next;    /* the index of the next of those probes, or 0 */
	bool joined; /* it is another probe's `next` */
};

struct function {
	char *name; /* demangled */
	char *symbol;
	char *object;
	const struct probed_file *file; /* of a user function that has a row */
	const char *untimed;		/* why none of its calls can be timed, or NULL */
	bool unprobed;			/* its calls cannot be counted either */
	bool return_probe;
	bool in_kernel;
	bool ends_step;	 /* its return is a step */
	bool goroutines; /* it runs on goroutines, where a thread's clock is no use */
	bool own;	 /* it is procstat's, probed to measure what probes cost */
	bool helper;	 /* it is probed only as a step, or for calls that jump to it */
	/* The `own` function that gives its probes' cost, or NO_FUNCTION. */
	u32 cost;
	void (*code)(void);	 /* with `own`: the function to call */
	enum trap_kind traps[2]; /* with `own`: its traps on entry and on exit */
	struct callee callee;	 /* for the call tree; unnamed unless this is a user function */
};

/* All zeros is an empty plan. */
struct probe_plan {
	struct vec files;
	struct vec probes;
	struct vec functions;
	struct vec steps;  /* the text of each step */
	struct vec counts; /* the text of each probe of --count */
	struct vec texts;
	enum trap_kind step_traps[MAX_STEPS]; /* a trap that each step takes, or TRAP_NONE */
	bool has_return_probes;		      /* in user functions, and not proved safe */
	struct call_filter call_filter;
	bool probe_all; /* user probes are file-wide, whoever runs the file */
};

static inline bool probe_is_in_target_file(const struct probe *probe)
{
	return probe->kind == PROBE_USER && probe->file->kind != FILE_OWN;
}

/* Each of these returns NULL or -ENOMEM if memory or descriptors ran out. */
struct probed_file *plan_add_file(struct probe_plan *plan, int fd, const char *path,
				  enum file_kind kind);
int plan_add_probe(struct probe_plan *plan, struct probe probe);
char *plan_keep_text(struct probe_plan *plan, const char *text);

/* Warns the user if attaching the probes is slow, or costs other processes. */
void plan_announce(const struct probe_plan *plan);

/* Fills @error for the kernel's refusal of a probe on @what, and returns @code. */
int probe_failure(const char *what, int code, struct error *error);

/*
 * Once a source has attached the probes: calls procstat's own probed functions, and fills @trap_ns
 * with what each kind of trap costs.
 */
void plan_exercise(const struct probe_plan *plan, u64 trap_ns[TRAP_NONE]);

void plan_release(struct probe_plan *plan);
