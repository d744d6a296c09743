/* SPDX-License-Identifier: MIT */
/* The members' threads that were asleep, or inside a system call, at the latest boundary. */
#pragma once

#include "stats/process.h"

#define WCHAN_SIZE 64

struct sleeper {
	const struct process *process;
	u32 tid;
	union comm comm;
	bool asleep;
	bool owner_known; /* it waits for a mutex whose owner was read */
	bool awaits_turn; /* its mutex is held by a thread that waits for clients */
	u32 kind;	  /* of its sleep; see account/sleep.h */
	u64 for_ns;	  /* it has slept at least this long */
	u32 object;	  /* what it sleeps on, for ledger_object() */
	/* The system call that it is in, from call_subject(). 0 unless its entry was seen. */
	u64 call;
	u64 call_ns;
	char wchan[WCHAN_SIZE]; /* the kernel function that it sleeps in, or "" */
};

/* The list is made only for the timeframes whose records need it, and is otherwise empty. */
struct sleepers {
	struct vec all;
	bool detailed; /* /proc has been read for what the source does not know */
	/* The list still holds if nothing has run and these two are as they were. */
	u64 last_process_id;
	u64 alive;
};
