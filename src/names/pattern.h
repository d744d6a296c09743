/* SPDX-License-Identifier: MIT */
/* How well a function's names fit a pattern, which is GLOB or GLOB@QUALIFIER. */
#pragma once

#include "names/spelling.h"

/* From worst to best. */
enum fit {
	FIT_NONE,
	FIT_GUESS,   /* only a guessed spelling matches; see enum spelling_kind */
	FIT_LOOSE,   /* the pattern matches by its wildcards */
	FIT_SOURCE,  /* the pattern equals a SPELLING_SOURCE */
	FIT_PRIMARY, /* the pattern equals a primary spelling */
	FIT_EXACT,   /* the pattern equals the function's symbol, or its name in reports */
};

struct pattern {
	const char *text;
	char *name;	       /* the text before the qualifier; NULL if it has none */
	const char *qualifier; /* without its "@" */
	char *unwrapped;       /* for Rust's <T>::f, T::f; otherwise NULL */
	char *word;	       /* a quick filter: a primary spelling must contain this to fit */
};

/* @text stays the caller's. Returns 0 or -ENOMEM; release it either way. */
int pattern_init(struct pattern *pattern, const char *text);
void pattern_release(struct pattern *pattern);

enum fit pattern_fit(const struct pattern *pattern, const struct function_names *names);

/* The worst fit that still counts as a match, when @best is the best fit of any function. */
enum fit pattern_least_fit(const struct pattern *pattern, enum fit best);
