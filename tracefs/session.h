/* SPDX-License-Identifier: MIT */
/*
 * Owning things in tracefs, which outlive the process that made them. Everything that a run makes
 * carries that process's identity in its name. Whoever finds it ownerless removes it: the run
 * itself as it ends, its watchdog if it is killed, or the next run.
 */
#ifndef TRACEFS_SESSION_H
#define TRACEFS_SESSION_H

#include "tracefs/mount.h"
#include "util/vec.h"

#define SESSION_PREFIX "procstat_"

struct session {
	int root;
	int proc;
	char name[48]; /* the start of its instances' names, and the group of its event probes */
	struct vec instances;
	int top_lock; /* held while it uses the top level, else -1 */
	int lifeline; /* the watchdog acts when this closes */
	pid_t watchdog;
};

/* It is to be closed after a failure too. */
int session_open(struct session *session, int proc, struct error *error);

/* Puts everything back. Every file of the session's instances must have been closed. */
void session_close(struct session *session);

/*
 * Makes an instance on CLOCK_MONOTONIC, with @kb for each CPU; with 0, only its name. The session
 * owns it.
 */
int session_instance(struct session *session, const char *role, size_t kb,
		     struct tracefs_instance **instance, struct error *error);

/* Removes what ended runs have left, and with @mine this one's too. Says whether all of it went. */
bool session_sweep(const struct session *session, bool mine);

/* Forks a process that sweeps once this one is gone. Returns 0 or a negative errno. */
int watchdog_start(struct session *session);

/*
 * Unless all is @clean, the watchdog gets two seconds to sweep: it has descriptors to spare when
 * this process has run out. Says whether all is clean afterwards.
 */
bool watchdog_stop(struct session *session, bool clean);

#endif
