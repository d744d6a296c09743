/* SPDX-License-Identifier: MIT */
/* The one table of options, which the parser, the help and the shells' completion read. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include <stdbool.h>
#include <stddef.h>

enum option_type {
	OPTION_FLAG,   /* sets a bool */
	OPTION_ACTION, /* sets the action to `place` */
	OPTION_TIME,   /* a u64, in nanoseconds */
	OPTION_LENGTH, /* the same, but it needs a unit */
	OPTION_COUNT,  /* a u64 */
	OPTION_TEXT,   /* out of `choices`, if it has those */
	OPTION_LIST,   /* appends to a struct vec */
};

struct option_spec {
	const char *name;
	char letter;
	enum option_type type;
	size_t place; /* the offset in struct options */
	const char *value;
	const char *help;
	const char *choices; /* with ", " between them */
	bool draws;	     /* it does not change what is measured, so a replay takes it */
};

/* Ends with an entry that has no name. */
extern const struct option_spec option_table[];

#endif
