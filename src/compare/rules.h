/* SPDX-License-Identifier: MIT */
/* Which fields of which records are compared, and how. */
#pragma once

#include "records/record.h"

#define FIGURE_NAME_SIZE 1024

enum rule_flag {
	RULE_PER_CALL = 1,    /* it is over the record's `count`, and not over time */
	RULE_BAD = 2,	      /* more of it is worse */
	RULE_ASLEEP = 4,      /* but not for a system call that mostly waits for work */
	RULE_CHOSEN = 8,      /* a name that a run lacks was not probed there, and is not 0 */
	RULE_BY_PROCESS = 16, /* the whole target's sum is compared too */
	RULE_STAND_IN = 32,   /* it is left out if both runs have a budget */
};

struct rule {
	enum type_id subject;
	enum field_id field;
	unsigned int flags;
	/* For a count: the field whose time grows with it, or else the usual cost of one. */
	enum field_id weighed_by;
	u64 each_ns;
};

extern const struct rule compare_rules[];
extern const size_t compare_rule_count;

/* What matches a record with its like in another run. Returns @out. */
const char *rule_name_of(char out[FIGURE_NAME_SIZE], const struct record *record);
