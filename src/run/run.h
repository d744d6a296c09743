/* SPDX-License-Identifier: MIT */
/* One run: it waits for signals, the interval timer and the source, and drives the views. */
#pragma once

#include "run/state.h"

/* Takes over the signals that end a run, so that from now on none can cut the clean-up short. */
int run_prepare(struct run *run, struct error *error);

/* Measures until the run is over, and writes the summary. A broken report is in output.failed. */
int run_measure(struct run *run, struct error *error);

void run_release(struct run *run);
