/* SPDX-License-Identifier: MIT */
/*
 * Sets up a plan's probes as dynamic events. Probes of one kind share an event, and a field holds
 * the cookie.
 */
#pragma once

#include "tracefs/tracing.h"

/* Defines and enables the probes: procstat's own in the main instance, the rest in a channel. */
int probes_attach(struct tracing *tracing, const struct tracker *tracker, struct error *error);

/* Returns -ETXTBSY if an outsider runs a probed file: a tracefs probe would be in it too. */
int probes_refuse_outsiders(const struct config *config, struct error *error);

/* Removes the probes from the target's files, because an outsider has hit one. */
int probes_withdraw(struct tracing *tracing, struct error *error);
