/* SPDX-License-Identifier: MIT */
/* Describes one command-line option, for the parser, the help and the shells' completion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum option_type {
	OPTION_VIEW,   /* has no value, and only turns its view on */
	OPTION_FLAG,   /* sets a bool */
	OPTION_ACTION, /* sets the action to `place` */
	OPTION_TIME,   /* sets a u64, in nanoseconds; a bare number is seconds */
	OPTION_LENGTH, /* the same, but the number needs a unit and may be zero */
	OPTION_COUNT,  /* sets a u64 */
	OPTION_TEXT,   /* sets a string: one of `choices`, if there are any */
	OPTION_LIST,   /* appends a string to a struct vec */
};

struct option_spec {
	const char *name;
	char letter;
	enum option_type type;
	size_t place;	   /* the offset of what it sets */
	const char *value; /* what the help calls its value, or NULL if it takes none */
	const char *help;
	const char *choices; /* with ", " between them */
	bool draws;	     /* it changes only the output, so a replay accepts it */
	bool local; /* it names the target or an output, so a next command does not repeat it */
	bool once;  /* it is an error to give it twice */
	unsigned int views; /* the views that it turns on; cli/table.c fills this in */
};
