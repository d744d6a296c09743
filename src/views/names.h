/* SPDX-License-Identifier: MIT */
/* Shortens long names to fit a column, by leaving out their least informative parts. */
#pragma once

#include <stddef.h>

/* These write at most @width bytes and a terminator, and return @out. */

/* A demangled name loses its parameters and template arguments, and then its outer scopes. */
char *shorten_function(char *out, size_t width, const char *name);

/* A step of a chain loses its later alternatives, and then its kind, path and group. */
char *shorten_step(char *out, size_t width, const char *step);
