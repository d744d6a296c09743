/* SPDX-License-Identifier: MIT */
/* Switching on, in tracefs, everything that a run needs. */
#ifndef TRACEFS_SETUP_H
#define TRACEFS_SETUP_H

#include "tracefs/session.h"
#include "tracefs/tracker.h"

/* An instance with a decoder of its own: an event can mean one thing here and another elsewhere. */
struct channel {
	struct tracefs_instance *instance; /* NULL if the run has no use for it */
	struct decoder decoder;
};

struct tracing {
	struct session session;
	struct decoder decoder;
	struct streams streams;
	struct tracefs_instance *main;
	struct tracefs_instance *members; /* for members' arguments; may be NULL */
	struct channel calls;		  /* system calls */
	struct channel probes;
	struct channel graph; /* the top level, if `graphing`: the call tree's kernel functions */
	bool graphing;
	struct error no_graph;	/* why not, if they are wanted */
	bool channels_filtered; /* by PID */
	struct {
		u64 since;    /* the start of the current second */
		u64 switches; /* the machine's count then */
		bool paused;
	} runtimes;
	const char *hrtimer;
	struct error passed_over; /* why function_graph is not the hrtimer source, if it is not */
};

/* @tracing has its streams' functions set. It is to be closed after a failure too. */
int tracing_open(struct tracing *tracing, struct tracker *tracker, struct error *error);
void tracing_close(struct tracing *tracing);

/*
 * sched_stat_runtime gives the time of a hidden switch-in, but takes two or three records for every
 * switch. This pauses it while the machine switches fast, when a slice is too short to be missed.
 */
void tracing_pace_runtimes(struct tracing *tracing, u64 switches, u64 time);

/* Empties the list of thread ids into the instances' PID filters. */
void tracing_add_members(const struct tracing *tracing, struct vec *tids);

#endif
