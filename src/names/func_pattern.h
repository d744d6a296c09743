/* SPDX-License-Identifier: MIT */
/* The forms of -f's value: "GLOB", "GLOB@OBJECT", or a function's probe such as --list prints. */
#pragma once

#include "names/match.h"

/* As match_functions(), for one such pattern and for a list of them. */
int match_pattern(struct scope *scope, const char *pattern, struct vec *matches,
		  struct error *error);
int match_patterns(struct scope *scope, const struct vec *patterns, struct vec *matches,
		   struct error *error);
