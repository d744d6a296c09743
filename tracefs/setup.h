/* SPDX-License-Identifier: MIT */
/* Switches on, in tracefs, everything that a run needs, and switches it off again. */
#pragma once

#include "tracefs/tracing.h"

/* Set the source and the streams' functions first. The caller closes it after a failure too. */
int tracing_open(struct tracing *tracing, struct tracker *tracker, struct error *error);
void tracing_close(struct tracing *tracing);
