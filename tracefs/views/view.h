/* SPDX-License-Identifier: MIT */
/* The descriptor of a view's part in the ftrace source: its state, and what it is told of. */
#pragma once

#include "account/latency.h"
#include "account/thread.h"
#include "util/error.h"

struct tracker;
struct tracing;
struct task;
struct sleeper;

/*
 * Any function may be NULL. Each returns 0 or a negative errno. A function that has no @error can
 * fail only with -ENOMEM.
 */
struct trace_view {
	size_t state_size; /* see view_state() and task_state() */
	size_t cpu_size;   /* added to state_size for each CPU */
	size_t task_size;

	/*
	 * prepare() runs before the main instance's tracer and events are set up, and enable() once
	 * its buffers are open for reading.
	 */
	int (*prepare)(struct tracing *tracing, struct tracker *tracker, struct error *error);
	int (*enable)(struct tracing *tracing, struct tracker *tracker, struct error *error);
	void (*release)(void *state);

	/*
	 * A task, member or not, is seen running. @switched says that it has just taken the CPU
	 * from a known task. @comm is its name in the trace record, or NULL.
	 */
	int (*on_running)(struct tracker *tracker, u32 cpu, u32 tid, const char *comm, u64 time,
			  bool switched);
	/* Trace records were lost. With @scheduler, they may include switches on @cpu. */
	int (*on_gap)(struct tracker *tracker, u32 cpu, bool scheduler);
	int (*on_exiting)(struct tracker *tracker, struct task *task);

	/* The rest are about members only. */
	int (*on_transition)(struct tracker *tracker, struct task *task,
			     const struct transition *transition);
	/* Adds the task's time up to @time to the ledger, as at a boundary or at its end. */
	int (*on_checkpoint)(struct tracker *tracker, struct task *task, u64 time);
	/* A sleep of this kind has ended at @time, and lasted @ns within the run. */
	int (*on_sleep_end)(struct tracker *tracker, struct task *task, u32 kind, u64 ns, u64 time);
	/* Completes the task's entry for the list of sleepers. */
	int (*on_listing)(struct tracker *tracker, struct task *task, struct sleeper *sleeper,
			  u64 time);
	/* The task is in an exec that has just made its process a member. */
	int (*on_joining_exec)(struct tracker *tracker, struct task *task, u64 time);
	int (*on_point)(struct tracker *tracker, struct task *task, u64 cookie, u64 time);
	/* A system call has returned, if the syscall view's part is on. */
	int (*on_syscall)(struct tracker *tracker, struct task *task, u64 subject,
			  struct sample sample, u64 time);
	/* The last boundary has been made, at @time. */
	int (*on_run_end)(struct tracker *tracker, struct task *task, u64 time);
};

/* A view that has a part here defines NAME_trace_view in tracefs/views/NAME.c. */
#define DECLARE_TRACE_VIEW(ID, name) extern const struct trace_view name##_trace_view;
FOR_EACH_VIEW(DECLARE_TRACE_VIEW)
