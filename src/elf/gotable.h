/* SPDX-License-Identifier: MIT */
/* The function table that Go's runtime keeps for tracebacks. Stripping leaves it in place. */
#pragma once

#include "elf/object.h"

#define LONGEST_NAME 16384 /* a function with a longer name, from any table, is left out */

struct go_function {
	u64 address;
	u64 size;	  /* 0 if the table does not say */
	bool abi0;	  /* it may be entered without the goroutine pointer in its register */
	const char *name; /* empty if it is too long */
};

/*
 * Calls @add for each function, and stops if that returns nonzero. Returns that value, 0 or
 * -ENOMEM. If the table is missing, damaged or from before Go 1.18, it prints a notice and returns
 * 0.
 */
int go_table_read(const struct object *object,
		  int (*add)(void *context, const struct go_function *function), void *context);
