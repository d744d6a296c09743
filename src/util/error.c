// SPDX-License-Identifier: MIT
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/text.h"

static bool verbose;
static FILE *redirected;

/* A message that is too long loses its middle, for the reason comes after the target's text. */
PRINTF_LIKE(3, 0)
static void format_to_fit(char *out, size_t size, const char *format, va_list args)
{
	size_t half = (size - sizeof("...")) / 2 - 2;
	va_list again;
	char *whole;
	int length;

	va_copy(again, args);
	length = vsnprintf(out, size, format, args);
	if (length >= (int)size && vasprintf(&whole, format, again) == length) {
		snprintf(out, size, "%.*s...%s",
			 (int)(text_character_start(whole, whole + half) - whole), whole,
			 text_character_start(whole, whole + length - half));
		free(whole);
	}
	va_end(again);
}

int error_set(struct error *error, int code, const char *remedy, const char *cause, ...)
{
	va_list args;

	va_start(args, cause);
	format_to_fit(error->cause, sizeof(error->cause), cause, args);
	va_end(args);
	snprintf(error->remedy, sizeof(error->remedy), "%s", remedy);
	return code;
}

int error_no_memory(struct error *error)
{
	return error_set(error, -ENOMEM, "free some, or raise the limit", "out of memory");
}

void error_print(const struct error *error)
{
	notice("%s; %s", error->cause, error->remedy);
}

PRINTF_LIKE(1, 0) static void say(const char *format, va_list args)
{
	char line[1024], shown[ESCAPED_SIZE(sizeof(line))];
	FILE *file = redirected ? redirected : stderr;

	format_to_fit(line, sizeof(line), format, args);
	fprintf(file, "procstat: %s\n", text_escape(shown, sizeof(shown), line));
	fflush(file);
}

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void notice_redirect(FILE *file)
{
	redirected = file;
}

void debug(const char *format, ...)
{
	va_list args;

	if (!verbose)
		return;
	va_start(args, format);
	say(format, args);
	va_end(args);
}

void debug_enable(void)
{
	verbose = true;
}
