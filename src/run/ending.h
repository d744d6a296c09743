/* SPDX-License-Identifier: MIT */
/* Handles the signals that end a run, and then waits for slow readers and for the command. */
#pragma once

#include "run/state.h"

/* Blocks the signals and opens a signalfd for them. Returns 0, or a negative errno with @error. */
int run_catch_signals(struct run *run, struct error *error);

/* Reads pending signals and forwards them to the command. Returns how many ask the run to stop. */
int run_take_signals(struct run *run);

/*
 * Call this after the source is closed. It waits until slow readers have taken all output and, if a
 * signal ended the run, until the command exits. Returns the command's exit status if it has one,
 * 128 plus the signal's number if a signal ended the run and left the command running, or else 0.
 */
int run_finish(struct run *run);
