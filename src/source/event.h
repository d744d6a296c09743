/* SPDX-License-Identifier: MIT */
/*
 * Something that a source saw happen. Its strings last only as long as the call that delivers it.
 */
#pragma once

#include "account/spawn.h"
#include "stats/process.h"

enum event_kind {
	EVENT_SPAWN,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_ENDED, /* the process's figures are final: it has run its last, or the run is over */
};

struct event {
	enum event_kind kind;
	u64 time;
	struct process *process;
	const char *comm; /* the process's name then */
	enum spawn_call call;
	int error; /* an errno if the call failed */

	u32 child_pid;
	const struct process *child; /* if it is a process and a member */
	bool thread;

	const char *path;
	const char *args; /* args_size bytes of terminated strings, or NULL */
	size_t args_size;
	bool truncated;
	bool mention; /* the process is no member */
	bool rowless; /* it is a member that found no room, and no EVENT_ENDED will come for it */
	const char *name; /* a name of the target's that the arguments contain, or NULL */

	int wait_status;
};
