/* SPDX-License-Identifier: MIT */
/* String helpers, mostly for making a target's bytes safe to show and fitting them to a width. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/util.h"

#define PAGE_WIDTH 80 /* the columns that text for a terminal is fitted to */

/* Room for any text of @size bytes after text_escape() or text_to_utf8(). */
#define ESCAPED_SIZE(size) (4 * (size_t)(size) + 1)

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CONVERT_TO_UTF8 "convert it with iconv -f UTF-16 -t UTF-8, or for Latin-1 with -f LATIN1"

/* Whether the first @size bytes of the string @text are UTF-8, with no zero byte among them. */
bool text_is_utf8(const char *text, size_t size);

/* Copies @text to @out, with \xNN for each byte that is not part of valid UTF-8. Returns @out. */
char *text_to_utf8(char *out, size_t size, const char *text);

/* The same, but it also escapes the bytes of every character that a terminal would act on. */
char *text_escape(char *out, size_t size, const char *text);

/* As text_escape(), but returns the rest of @text that found no room, which may be empty. */
const char *text_escape_some(char *out, size_t size, const char *text);

/* Undoes text_to_utf8() in place, if @text can have come from it. Returns @text. */
char *text_from_utf8(char *text);

/*
 * Writes @text to @file, escaped as by text_escape(). If @quote is not NULL, each byte of the
 * result for which it returns a string is replaced by that string.
 */
void text_write(FILE *file, const char *text, const char *(*quote)(char byte));

/* The terminal columns that escaped text takes up. */
int text_width(const char *text);

/* The length in bytes of the longest prefix of escaped text that fits @width columns. */
size_t text_fit(const char *text, int width);

/* The longest suffix of escaped text that fits @width columns. */
const char *text_fit_end(const char *text, int width);

/* The first byte of the UTF-8 character of @text that @at points into. */
const char *text_character_start(const char *text, const char *at);

/*
 * As snprintf(), but text that is too long has "..." in place of its middle. A message's reason
 * comes after the target's text, so the end must stay. Returns @out.
 */
PRINTF_LIKE(3, 4) char *text_format(char *out, size_t size, const char *format, ...);
PRINTF_LIKE(3, 0) char *text_vformat(char *out, size_t size, const char *format, va_list args);

/* Formats a new string, for the caller to free. NULL if memory ran out. */
PRINTF_LIKE(1, 2) char *text_new(const char *format, ...);

/* Closes @file, which open_memstream() made for @text, and returns the string in the same way. */
char *text_close(FILE *file, char **text);

static inline bool text_starts(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* @starts ends with NULL. */
static inline bool text_starts_any(const char *text, const char *const *starts)
{
	while (*starts && !text_starts(text, *starts))
		starts++;
	return *starts;
}

static inline bool text_ends(const char *text, const char *end)
{
	size_t length = strlen(text);

	return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

/* One word of a list. To begin, set `start` to the list, which may be NULL, and `length` to 0. */
struct word {
	const char *start;
	int length; /* an int, for "%.*s" */
};

/* Moves @word to the next run of bytes that are not @separators. False at the list's end. */
bool text_next_word(struct word *word, const char *separators);

/* Whether the space-separated @list has the first @length bytes of @word, ignoring case. */
bool text_lists(const char *list, const char *word, size_t length);

/* Whether two strings are equal. Either may be NULL, which equals only NULL. */
bool text_same(const char *a, const char *b);

/* If @text begins with \xNN, returns that byte; otherwise 0. It reads at most four bytes. */
unsigned char text_escaped_byte(const char *text);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* @count words with a space between them, for the caller to free. NULL if memory ran out. */
char *text_join(const char *const *words, size_t count);

/* Returns a new, escaped copy of @raw, and frees @raw. Returns NULL for NULL, or without memory. */
char *text_escape_and_free(char *raw);

/* The @ending of a noun's plural, unless @count is 1. */
static inline const char *plural(unsigned long long count, const char *ending)
{
	return count == 1 ? "" : ending;
}
