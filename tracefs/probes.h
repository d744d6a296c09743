/* SPDX-License-Identifier: MIT */
/*
 * A plan's probes as dynamic events. Probes of one kind share an event, and a field holds the
 * cookie.
 */
#ifndef TRACEFS_PROBES_H
#define TRACEFS_PROBES_H

#include "tracefs/setup.h"

/* Defines them and switches them on: procstat's own in the main instance, the rest in `probes`. */
int probes_attach(struct tracing *tracing, const struct probe_plan *plan,
		  struct probe_results *results, struct error *error);

#endif
