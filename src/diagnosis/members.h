/* SPDX-License-Identifier: MIT */
/* The evidence about each process: whom a finding is about, and what a peer was doing. */
#pragma once

#include "diagnosis/runtime_evidence.h"
#include "records/budget.h"
#include "stats/runtime_sums.h"
#include "util/map.h"

#define MEMBER_NAME_SIZE 32

/* One process, or the sum of several. */
struct member {
	u64 pid;
	u64 proc_id;
	char comm[MEMBER_NAME_SIZE];
	enum runtime_kind runtime;
	struct budget budget;
	struct runtime_evidence inside;
	u64 excused_ns[ITEMS]; /* of each item, the time that its rule does not count */
	u64 hung_ns;
	u64 timer_ns;	/* what the profile found on a timer with a request open */
	u64 busiest_ns; /* the on-CPU time of its busiest thread, or 0 if that is not known */
	char busiest_comm[MEMBER_NAME_SIZE]; /* that thread's name, if threads have rows */
	u64 running;			     /* how many had not ended when the run did */
	u64 exited;
	u64 killed;
};

/* Finds or adds the process that @record is about. Returns NULL if memory ran out. */
struct member *member_of(struct map *members, const struct record *record);

/* The process that @record is about, or NULL if no record has added it. */
struct member *member_known(const struct map *members, const struct record *record);

/* Takes any record. Returns 0 or -ENOMEM. */
int members_add(struct map *members, const struct record *record);

/* The sum of the processes that have the name @comm. */
struct member members_named(const struct map *members, const char *comm);

/* The process that has the busiest thread, or NULL. */
const struct member *member_busiest(const struct map *members);

/* The process that had @pid last, or NULL. */
const struct member *member_with_pid(const struct map *members, u64 pid);

/* Whom a finding is about. Either part is zero if it is about several. */
struct owner {
	u64 pid;
	const char *comm;
	const char *leader; /* the name that has the most of the time, however little */
	double leader_percent;
};

/* What a finding's owner has the most of. */
enum owned {
	OWNS_ITEMS,
	OWNS_HUNG_TIME,
	OWNS_COLLECTIONS,
	OWNS_MUTEX_WAITS, /* of goroutines */
};

/* Who has nearly all of that time. @items has a bit for each item that OWNS_ITEMS counts. */
struct owner members_owner(const struct map *members, enum owned owned, unsigned int items);

/* The figures of the runtime whose collector paused it for longest. */
struct runtime_evidence members_most_paused(const struct map *members);
