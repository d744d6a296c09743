/* SPDX-License-Identifier: MIT */
/*
 * Fitting a command line into a number of columns. The result is escaped for a terminal, keeps the
 * program's name before all else, and has "..." wherever something is left out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Keeps the last arguments, because a build step's files come after its flags. @truncated says that
 * the end of @words is already missing. The caller frees the result, which is NULL if memory ran
 * out.
 */
char *command_line_keep_end(const char *const *words, size_t count, bool truncated, int width);

/*
 * Keeps the first arguments of a line whose words are already joined, and takes the program to end
 * at the first space. The closing "..." comes on top of @width. @size is at least 16. Returns @out.
 */
char *command_line_keep_start(char *out, size_t size, const char *line, int width);
