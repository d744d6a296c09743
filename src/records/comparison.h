/* SPDX-License-Identifier: MIT */
/* How a view declares which fields of a record type --compare compares, and how. */
#pragma once

#include "records/table.h"

#define FIGURE_NAME_SIZE 1024
#define MAX_COMPARE_RULES 8

enum rule_flag {
	RULE_PER_CALL = 1, /* the figure is for each of the record's `count`, not for each second */
	RULE_BAD = 2,	   /* more is worse */
	RULE_ASLEEP = 4,   /* except for a system call that mostly waits for work */
	RULE_CHOSEN = 8,   /* a name that a run lacks was not probed there, and is not 0 */
	RULE_BY_PROCESS = 16, /* the whole target's sum is compared too */
	RULE_STAND_IN = 32,   /* the figure is left out if both runs have a budget */
	RULE_DERIVED = 64,    /* no record has the field; compare/figures.c works it out */
	RULE_SAMPLED = 128,   /* it comes from timer ticks, which a periodic load can dodge */
	RULE_OWNED = RULE_BAD | RULE_BY_PROCESS,
};

struct compare_rule {
	enum field_id field;
	unsigned int flags;
	/*
	 * For a count: the field whose time grows with it, or else the cost of one. A rough cost
	 * will do, as it only ranks the count among the times.
	 */
	enum field_id weighed_by;
	u64 each_ns;
};

struct comparison {
	enum type_id type;
	unsigned int table; /* the position of its table, which several types may share */
	const char *title;  /* one of those types gives it */
	/* Records of the two runs are matched by a name, which this field or function gives. */
	enum field_id named_by;
	void (*name)(const struct record *record, char out[FIGURE_NAME_SIZE]);
	/* If set, these give a table the short form of that name, and a word for the figure. */
	void (*shorten)(const char *name, size_t width, char out[NOTE_SIZE]);
	const char *figure_label;
	bool has_own_scale; /* a change is set against the largest of its type, not the target's
			       time */
	struct compare_rule rules[MAX_COMPARE_RULES + 1]; /* the unused ones have no field */
};
