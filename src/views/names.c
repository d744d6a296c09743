// SPDX-License-Identifier: MIT
#include "views/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/name.h"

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

/* Rust's <T as Trait>::f becomes T::f. */
static void strip_brackets(char bare[BARE_SIZE], const char *name)
{
	struct rust_method method;
	char *copy = strdup(name), *clone = copy ? strstr(copy, " [clone ") : NULL;

	if (clone)
		*clone = '\0';
	if (copy && name_split_rust_method(name, &method))
		sprintf(copy, "%.*s%s", method.type_length, method.type, method.rest);
	if (copy)
		name_drop_arguments(copy);
	snprintf(bare, BARE_SIZE, "%s", copy ? copy : name);
	free(copy);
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
