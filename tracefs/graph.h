/* SPDX-License-Identifier: MIT */
/* function_graph on hrtimer_interrupt. This file alone touches the top level's settings. */
#ifndef TRACEFS_GRAPH_H
#define TRACEFS_GRAPH_H

#include "tracefs/claim.h"

/* An empty instance with this role records, in its name, what the top level was set to. */
#define TOP_ROLE "top_"

/*
 * Starts the tracer in @instance or, if the kernel only has it at the top level and nobody is using
 * that, there; claim->top_lock then says so. -EBUSY means that another tracer is in the way.
 */
int graph_start(struct claim *claim, struct tracefs_instance *instance, struct error *error);

/* Puts the top level back as the instance @marker records it, and removes that. */
bool graph_restore_top(const struct claim *claim, const char *marker);

#endif
