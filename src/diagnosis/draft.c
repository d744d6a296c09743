// SPDX-License-Identifier: MIT
#include "diagnosis/draft.h"

#include <stdarg.h>
#include <stdio.h>

void say(const struct draft *draft, const char *format, ...)
{
	size_t used = strlen(draft->text);
	va_list args;

	va_start(args, format);
	vsnprintf(draft->text + used, FINDING_SIZE - used, format, args);
	va_end(args);
}
