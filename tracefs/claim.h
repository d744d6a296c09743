/* SPDX-License-Identifier: MIT */
/*
 * Owning things in tracefs, which outlive the process that made them. Everything that a run makes
 * carries that process's identity in its name. Whoever finds it ownerless removes it: the run
 * itself as it ends, its watchdog if it is killed, or the next run.
 */
#ifndef TRACEFS_CLAIM_H
#define TRACEFS_CLAIM_H

#include "tracefs/mount.h"
#include "util/vec.h"

#define CLAIM_PREFIX "procstat_"

struct claim {
	int root;
	int proc;
	char name[48]; /* the start of its instances' names, and the group of its event probes */
	struct vec instances;
	int top_lock; /* held while it uses the top level, else -1 */
	int lifeline; /* the watchdog acts when this closes */
	pid_t watchdog;
};

/* It is to be closed after a failure too. */
int claim_open(struct claim *claim, int proc, struct error *error);

/* Puts everything back. Every file of the claim's instances must have been closed. */
void claim_close(struct claim *claim);

/*
 * Makes an instance on CLOCK_MONOTONIC, with @kb for each CPU; with 0, only its name. The claim
 * owns it.
 */
int claim_instance(struct claim *claim, const char *role, size_t kb,
		   struct tracefs_instance **instance, struct error *error);

/* Removes what ended runs have left, and with @mine this one's too. Says whether all of it went. */
bool claim_sweep(const struct claim *claim, bool mine);

/* Forks a process that sweeps once this one is gone. Returns 0 or a negative errno. */
int watchdog_start(struct claim *claim);

/*
 * Unless all is @clean, the watchdog gets two seconds to sweep: it has descriptors to spare when
 * this process has run out. Says whether all is clean afterwards.
 */
bool watchdog_stop(struct claim *claim, bool clean);

#endif
