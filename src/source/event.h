/* SPDX-License-Identifier: MIT */
/* An event that a source reports. Its strings are valid only during the call that delivers it. */
#pragma once

#include "account/spawn.h"
#include "account/stall.h"
#include "stats/ledger.h"

enum event_kind {
	EVENT_SPAWN,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_SPAN,
	EVENT_STALL,
	EVENT_ENDED, /* the process's figures are final: it has ended, or the run is over */
	/* Only a run with NEEDS_GROUPS has these, and no view gets them. */
	EVENT_PLACED,
	EVENT_CGROUP, /* the placement's cgroup has been made at `path`; there is no process */
};

/* Where a process is, and what else its group needs to know of it. */
struct placement {
	u64 cgroup_id;	      /* on cgroup v2; 0 if it is not known */
	const char *hostname; /* NULL unless it has UTS and PID namespaces of its own */
	u64 rss_bytes;	      /* or RSS_UNKNOWN */
	bool in_kernel;
	bool low_priority;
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
	bool mention;	  /* the process is a non-member that mentions a name */
	bool rowless;	  /* the member found no room in the tables, and will get no EVENT_ENDED */
	const char *name; /* a target name that the arguments contain, or NULL */

	int wait_status;

	const struct kept_span *span;
	const struct placement *placement;

	const struct stall_sighting *sighting; /* its stretch has a kind with no stack's number */
	const char *wchan;		       /* these two are of that sleep */
	bool uninterruptible;
};
