/* SPDX-License-Identifier: MIT */
/* The further ways in which a programmer may write the name of a C++, Rust or Go function. */
#pragma once

#include "names/function_names.h"

enum spelling_kind {
	SPELLING_GUESS,	      /* so much is left out that it counts only if nothing else matches */
	SPELLING_RETURN_TYPE, /* with a return type; a match by wildcards is only a guess */
	SPELLING_SOURCE,      /* it is how the source code names the function */
};

typedef void spelling_visitor(void *context, const char *spelling, enum spelling_kind kind);

/* Calls @visit for each spelling beyond the primary ones. Some may come twice. */
void function_spellings(const struct function_names *names, spelling_visitor *visit, void *context);

/*
 * Whether the symbol @wrapper may be a compiler's wrapper for the symbol @function: either it is a
 * C++ thunk to it, or both are Go functions with the same name in the source.
 */
bool function_may_wrap(const char *wrapper, const char *function, bool go);
