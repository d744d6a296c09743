// SPDX-License-Identifier: MIT
#include "views/names.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define BARE_SIZE 512

static char *keep_end(char *out, size_t width, const char *text)
{
	size_t length = strlen(text);

	if (length > width)
		snprintf(out, width + 1, "+%s", text + length - (width - 1));
	else
		snprintf(out, width + 1, "%s", text);
	return out;
}

/* Go's receivers, as in pkg.(*T).f, and operators such as << are not brackets. */
static void strip_brackets(char bare[BARE_SIZE], const char *name)
{
	const char *clone = strstr(name, " [clone "), *end = clone ? clone : name + strlen(name);
	size_t used = 0, depth = 0;

	for (const char *at = name; at < end && used + 1 < BARE_SIZE; at++) {
		bool literal =
			!depth &&
			((used && bare[used - 1] == '.') ||
			 (used >= 8 && (!memcmp(bare + used - 8, "operator", 8) ||
					(used >= 9 && !memcmp(bare + used - 9, "operator<", 9)))));

		if (!literal && (*at == '(' || *at == '<'))
			depth++;
		else if (depth)
			depth -= *at == ')' || *at == '>';
		else
			bare[used++] = *at;
	}
	bare[used] = '\0';
}

char *shorten_function(char *out, size_t width, const char *name)
{
	char bare[BARE_SIZE];

	if (strlen(name) <= width)
		return keep_end(out, width, name);
	strip_brackets(bare, name);
	return keep_end(out, width, bare);
}

char *shorten_step(char *out, size_t width, const char *step)
{
	char first[BARE_SIZE], *name = first;

	if (strlen(step) <= width)
		return keep_end(out, width, step);
	strip_brackets(first, step);
	if (strchr(first, ',') && strchr(first, ',') + 4 < first + BARE_SIZE)
		stpcpy(strchr(first, ','), ",...");
	for (char *at = first; strlen(first) > width && *at; at++)
		if (*at == ':' && at[1] != ':' && at > first && at[-1] != ':')
			name = at + 1;
	return keep_end(out, width, name);
}
