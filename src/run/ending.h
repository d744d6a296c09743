/* SPDX-License-Identifier: MIT */
/* The signals that end a run, and what is waited for after it. */
#ifndef RUN_ENDING_H
#define RUN_ENDING_H

#include "run/run.h"

int run_catch_signals(struct run *run, struct error *error);

/* Passes signals on to the command, and returns how many asked for a stop. */
int run_take_signals(struct run *run);

/*
 * After the source is closed: lets slow readers have the rest, and sees the command off. Returns
 * the exit status that the command leaves, or 0.
 */
int run_finish(struct run *run);

#endif
