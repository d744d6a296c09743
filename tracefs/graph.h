/* SPDX-License-Identifier: MIT */
/*
 * Runs the function_graph tracer, on hrtimer_interrupt or for a call tree. Where needed, it borrows
 * the top level of tracefs and restores it afterwards.
 */
#pragma once

#include "account/types.h"
#include "tracefs/instances.h"

/* An empty instance with this role records, in its name, what the top level was set to. */
#define TOP_ROLE "top_"

/*
 * Starts the tracer in @instance. If the kernel offers it only at the top level and nobody is using
 * that, starts it there and holds session->top_lock. -EBUSY means that another tracer is in the
 * way.
 */
int graph_start(struct session *session, struct tracefs_instance *instance, struct error *error);

struct graph_tree {
	u32 depth;
	u32 first_pid; /* for the PID filter */
	u64 kb;	       /* for each CPU */
};

/*
 * Starts the tracer on system calls. Its depth and its starting points are settings of the whole
 * machine, so this takes the top level on every kernel. @own is an instance whose tracing_cpumask
 * is still the default.
 */
int graph_start_tree(struct session *session, struct tracefs_instance *own, struct graph_tree tree,
		     struct error *error);

/* Restores the top level as the instance @marker records it, and removes @marker. True if done. */
bool graph_restore_top(const struct session *session, const char *marker);
