/* SPDX-License-Identifier: MIT */
/* A run's trace buffers, their decoders and their PID filters. tracefs/setup.h sets them up. */
#pragma once

#include "tracefs/instances.h"
#include "tracefs/tracker.h"

/* An instance with its own decoder, as an event can need a different handler in each instance. */
struct channel {
	struct tracefs_instance *instance; /* NULL for the top level */
	struct decoder decoder;
	/* No record here lies inside a context switch, so each shows which task has the CPU. */
	bool shows_running;
	bool filtered; /* by PID */
	/* Handles the events that the decoder lacks; may be NULL. */
	void (*on_other_event)(struct tracker *tracker, u32 tid);
};

struct tracing {
	struct source *source; /* for its caveats */
	struct session session;
	struct streams streams;
	struct decoder decoder; /* for `main` and `members` */
	struct tracefs_instance *main;
	struct tracefs_instance *members; /* for members' arguments; may be NULL */
	struct vec channels;
	struct channel *graph;	 /* the top level, if it traces the kernel for the call tree */
	struct channel *uprobes; /* has the probes in the target's files, until they are removed */
	u64 channel_kb;		 /* the size of a channel's buffer for each CPU */
	struct {
		u64 since;    /* the start of the current second */
		u64 switches; /* the machine's count of switches at that time */
		bool paused;
	} runtimes;
};

/* A PID to start a filter with, since an empty filter would let everything through. */
u32 tracing_first_pid(const struct tracing *tracing, const struct tracker *tracker);

/* These return 0, or a negative errno with @error filled. */

/* Limits @instance to the members, and to the tasks that they fork. */
int tracing_filter_members(const struct tracing *tracing, const struct tracker *tracker,
			   struct tracefs_instance *instance, struct error *error);

/*
 * Makes an instance for a busy kind of event, with @role in its name, and starts reading it. Unless
 * it is for @everyone, it may leave non-members out.
 */
int tracing_open_channel(struct tracing *tracing, const struct tracker *tracker, const char *role,
			 bool everyone, struct channel **channel, struct error *error);

/* Moves the thread ids in @tids into every PID filter. */
void tracing_add_members(const struct tracing *tracing, struct vec *tids);

/*
 * sched_stat_runtime gives the time of a hidden switch-in, but takes two or three records for every
 * switch. This pauses the event while the machine switches fast, when slices are so short that a
 * hidden one matters little.
 */
void tracing_pace_runtimes(struct tracing *tracing, struct tracker *tracker, u64 time);
