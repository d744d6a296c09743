/* SPDX-License-Identifier: MIT */
/* Finding the functions that a pattern means. */
#ifndef SYMBOLS_MATCH_H
#define SYMBOLS_MATCH_H

#include "symbols/pattern.h"
#include "symbols/scope.h"

#define KERNEL_OBJECT "kernel"

struct match {
	struct object *object; /* NULL for the kernel */
	u64 address;
	u64 size;
	bool resolved; /* false for an IFUNC whose code was not found */
	char *name;    /* demangled */
	char *symbol;
	const struct symbol *entry; /* in the object's symbols; NULL for the kernel */
	enum fit fit;
};

/*
 * Appends a struct match for each name that fits @glob in @object, which is as for scope_select()
 * or KERNEL_OBJECT. A function can come under several names, its usual one first. -EINVAL if none
 * does. docs/names.md says what fits.
 */
int match_functions(struct scope *scope, const char *glob, const char *object, struct vec *matches,
		    struct error *error);

/* The same for "GLOB", "GLOB@OBJECT", or a function's probe such as --list prints. */
int match_pattern(struct scope *scope, const char *pattern, struct vec *matches,
		  struct error *error);

void match_free(void *match);

#endif
