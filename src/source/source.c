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

unsigned int source_traced(const struct source_config *config, bool hrtimer)
{
	return MEASURED_TRACED | (hrtimer ? MEASURED_HRTIMER : 0) |
	       (config->failed ? MEASURED_FAILURES : 0) |
	       (config->syscalls ? MEASURED_SYSCALLS : 0) | (config->blame ? MEASURED_BLAME : 0) |
	       (source_probes(config) ? MEASURED_PROBES : 0) | (config->calls ? MEASURED_CALLS : 0);
}
