/* SPDX-License-Identifier: MIT */
/*
 * How tasks and processes end. No trace record holds a process's exit status, so it is put together
 * from the exit calls and the signals.
 */
#pragma once

#include "tracefs/tracker.h"

/* @task will never run again. If it was its process's last, that ends too. 0 or -ENOMEM. */
int task_end(struct tracker *tracker, struct task *task, u64 time);

extern const struct event_spec exit_events[];
