/* SPDX-License-Identifier: MIT */
/* Making a target's bytes safe to show. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdio.h>

/* Room for any text of @size bytes after text_escape() or text_to_utf8(). */
#define ESCAPED_SIZE(size) (4 * (size_t)(size) + 1)

/* Copies @text to @out, with \xNN for each byte that is not part of valid UTF-8. Returns @out. */
char *text_to_utf8(char *out, size_t size, const char *text);

/* The same, and for the bytes of every character that a terminal would act on. */
char *text_escape(char *out, size_t size, const char *text);

/* Undoes text_to_utf8() in place, if @text can have come from it. Returns @text. */
char *text_from_utf8(char *text);

/* Writes what text_escape() gives, of any length, and @quote(c) for each byte that has one. */
void text_write(FILE *file, const char *text, const char *(*quote)(char byte));

/* The terminal columns that escaped text takes up. */
int text_width(const char *text);

/* The length in bytes of the longest start of escaped text that fits @width columns. */
size_t text_fit(const char *text, int width);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* @count words with a space between them, for the caller to free. NULL if memory ran out. */
char *text_join(const char *const *words, size_t count);

#endif
