/* SPDX-License-Identifier: MIT */
/* The lines of --list. Each is a probe spec that selects just one function or USDT probe. */
#pragma once

#include "names/match.h"

/*
 * These append to @lines strings that are safe to print, for the caller to free. They return 0 or
 * -ENOMEM.
 */

/* A line for each of @matches. Aliases that have the same name share one. */
int listing_add_functions(struct scope *scope, const struct vec *matches, struct vec *lines);

/* A line for each site, so a probe with several sites gives the same line several times. */
int listing_add_usdts(const struct object *object, struct vec *lines);
