/* SPDX-License-Identifier: MIT */
/* How well a function fits what the user wrote: GLOB or GLOB@QUALIFIER. */
#ifndef SYMBOLS_PATTERN_H
#define SYMBOLS_PATTERN_H

#include "symbols/spelling.h"

/* From worst to best. */
enum fit {
	FIT_NONE,
	FIT_GUESS,   /* by a SPELLING_GUESS */
	FIT_LOOSE,   /* by wildcards */
	FIT_SOURCE,  /* the text is a SPELLING_SOURCE */
	FIT_PRIMARY, /* the text is a primary spelling */
	FIT_EXACT,   /* the text is the function's symbol, or what reports call it */
};

struct pattern {
	const char *text;
	char *name;	       /* the text before the qualifier; NULL if it has none */
	const char *qualifier; /* without its "@" */
	char *unwrapped;       /* for Rust's <T>::f, T::f; otherwise NULL */
	char *word;	       /* a function fits only if a primary spelling contains this */
};

/* @text stays the caller's. Returns 0 or -ENOMEM; release it either way. */
int pattern_init(struct pattern *pattern, const char *text);
void pattern_release(struct pattern *pattern);

enum fit pattern_fit(const struct pattern *pattern, const struct function_names *names);

/* The worst fit that still counts, when @best is the best among all functions. */
enum fit pattern_least_fit(const struct pattern *pattern, enum fit best);

#endif
