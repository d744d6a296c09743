/* SPDX-License-Identifier: MIT */
/*
 * How tasks and processes end. No trace record holds a process's exit status, so it is put together
 * from the exit calls and the signals.
 */
#pragma once

#include "tracefs/tracker.h"

/* Ends @task, which will never run again, and its process if it was the last. 0 or -ENOMEM. */
int task_end(struct tracker *tracker, struct task *task, u64 time);

/* Ends the tasks that members_scan() found to be gone before @time. 0 or -ENOMEM. */
int tasks_end_gone(struct tracker *tracker, u64 time);

extern const struct event_spec exit_events[];
