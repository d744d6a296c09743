/* SPDX-License-Identifier: MIT */
/*
 * Finds workers that take turns to wait for clients, as those of Apache's prefork do. One holds a
 * lock while it sleeps in accept() or epoll, and the others sleep on that lock. They are all idle.
 */
#pragma once

#include "records/record.h"
#include "util/map.h"

/* All zeros has seen no record. */
struct turn_taking {
	struct map workers; /* by proc_id */
	struct map pools;   /* by name */
	struct map masters; /* the set of (a parent's PID, its child's name) */
};

/* These return 0 or -ENOMEM. The second ignores all but `sleep` and `blocked` records. */
int turns_add_process(struct turn_taking *turns, const struct record *process);
int turns_add_sleep(struct turn_taking *turns, const struct record *record);

/* Call this after the last record. Returns 0 or -ENOMEM. */
int turns_settle(struct turn_taking *turns, u64 timeframe_ns);

/* How much of a `sleep` record's blocked time was a wait for a turn. Ask once for each record. */
u64 turns_take_sleep(const struct turn_taking *turns, const struct record *sleep);

/* Whether the thread of a `blocked` record waits for its turn. */
bool turns_awaited_by(const struct turn_taking *turns, const struct record *blocked);

void turns_clear(struct turn_taking *turns);
