/* SPDX-License-Identifier: MIT */
/* Finding the functions that match a pattern, in the target's files or in the kernel. */
#pragma once

#include "names/pattern.h"
#include "names/probe_spec.h"
#include "names/scope.h"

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
 * Appends to @matches a struct match for each name in @object that matches @glob, by the rules in
 * docs/names.md. @object is KERNEL_OBJECT, or a name as for scope_select(). A function with several
 * names can appear once for each, its usual name first. Returns -EINVAL if nothing matches.
 */
int match_functions(struct scope *scope, const char *glob, const char *object, struct vec *matches,
		    struct error *error);

/* As match_functions(), for the probe spec of a function. */
int match_spec(struct scope *scope, const struct probe_spec *spec, struct vec *matches,
	       struct error *error);

void match_free(void *match);
