/* SPDX-License-Identifier: MIT */
/* Writing a command line for a shell or for a person. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Ends a command whose arguments are left out. A shell refuses it, so the rest cannot run alone. */
#define OMITTED_ARGS "<arguments>"

/*
 * Joins @words, quoted as a POSIX shell needs them, for the caller to free. NULL without memory.
 * The result has no byte that text_escape() would change.
 */
char *command_line_quote(const char *const *words, size_t count);

/*
 * Fitting a command line into a number of columns. The result is escaped for a terminal, keeps the
 * program's name before all else, and has "..." wherever something is left out.
 */

/*
 * Keeps the last arguments, because a compiler's files come after its flags. @truncated says that
 * the end of @words is already missing. The caller frees the result, which is NULL if memory ran
 * out.
 */
char *command_line_keep_end(const char *const *words, size_t count, bool truncated, int width);

/*
 * Keeps the first arguments of a line whose words are already joined, and takes the program to end
 * at the first space. The closing "..." comes on top of @width. @size is at least 16. Returns @out.
 */
char *command_line_keep_start(char *out, size_t size, const char *line, int width);
