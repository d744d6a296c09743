// SPDX-License-Identifier: MIT
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>

#include "util/text.h"

static bool verbose;
static FILE *redirected;

int error_set(struct error *error, int code, const char *remedy, const char *cause, ...)
{
	va_list args;

	if (!error)
		return code;
	va_start(args, cause);
	text_vformat(error->cause, sizeof(error->cause), cause, args);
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

	text_vformat(line, sizeof(line), format, args);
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
