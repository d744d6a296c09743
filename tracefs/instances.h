/* SPDX-License-Identifier: MIT */
/*
 * What a run makes in tracefs outlives the process that made it. So a run is a session, whose
 * instances and probes all carry that process's PID and start time in their names.
 */
#pragma once

#include "tracefs/mount.h"
#include "util/vec.h"

#define SESSION_PREFIX "procstat_"

struct session {
	int root;
	int proc;
	char name[48]; /* the prefix of its instances, and the group of its probes */
	struct vec instances;
	int top_lock; /* held while the run uses the top level, else -1 */
	int lifeline; /* the watchdog acts when this closes */
	pid_t watchdog;
};

/*
 * Makes an instance on CLOCK_MONOTONIC, with @kb for each CPU. With @kb as 0 it is not set up, and
 * serves only for its name. The session owns the instance.
 */
int session_instance(struct session *session, const char *role, size_t kb,
		     struct tracefs_instance **instance, struct error *error);
