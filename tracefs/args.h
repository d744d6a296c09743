/* SPDX-License-Identifier: MIT */
/* An exec's arguments: from probes on the exec calls where the kernel has any, else from /proc. */
#pragma once

#include "tracefs/instances.h"
#include "tracefs/tracker.h"

/* Defines the probes. -ENOTSUP, with @error untouched, means that the kernel has no such probes. */
int args_define(const struct session *session, struct error *error);

/*
 * Enables the probes. @everyone, the main instance, gets the execs that mention a name; @members,
 * if not NULL, gets every exec of the tasks that its PID filter lets through.
 */
int args_probe(const struct session *session, struct decoder *decoder,
	       const struct member_rule *rule, struct tracefs_instance *everyone,
	       struct tracefs_instance *members, struct error *error);

/* The text of the exec that @task is making; empty at first. NULL if memory ran out. */
struct exec_text *args_text(struct task *task);

/* After a successful exec: fills in what no probe has given, if the program is still running. */
int args_complete(const struct tracker *tracker, struct task *task);

/* The first of the target's names that the arguments contain, or NULL. */
const char *args_search(const struct member_rule *rule, const struct exec_text *text);
