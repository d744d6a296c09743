// SPDX-License-Identifier: MIT
#include "source/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void source_caveat(struct source *source, const char *format, ...)
{
	size_t used = strlen(source->caveats);
	va_list args;

	if (used && used + 2 < sizeof(source->caveats))
		used = (size_t)(stpcpy(source->caveats + used, "; ") - source->caveats);
	va_start(args, format);
	vsnprintf(source->caveats + used, sizeof(source->caveats) - used, format, args);
	va_end(args);
}

void results_deliver(const struct results *results, const struct event *event)
{
	if (results->on_event)
		results->on_event(results->context, event);
	if (event->kind == EVENT_ENDED)
		process_end(event->process);
}
