/* SPDX-License-Identifier: MIT */
/* The evidence from --slow: which name's slow calls took the most extra time, and in which part. */
#pragma once

#include "records/slow.h"

#define FUNCTION_LENGTH 120 /* a finding shortens a function's name to this */

/* The slow calls of one name, beside its other calls. */
struct slow_calls {
	char name[FUNCTION_LENGTH + 1];
	bool are_chains;
	bool are_syscalls;
	bool are_requests;
	bool are_to_peer;
	u64 count;
	u64 total_ns;
	u64 other_count;
	u64 other_ns;
	u64 extra_ns; /* the time that they took beyond the others' mean, summed over the parts */
	u64 part_ns[CALL_PARTS]; /* that time by part */
};

/* All zeros has seen no record. */
struct slow_names {
	struct slow_calls worst;
	struct slow_calls latest;
};

/* Takes each `call_budget` record of one timeframe. */
void slow_names_add(struct slow_names *names, const struct record *record);
