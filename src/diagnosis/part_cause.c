// SPDX-License-Identifier: MIT
#include "diagnosis/part_cause.h"

#include "diagnosis/finding.h"

const struct part_cause *cause_of_part(enum call_part part)
{
	static const struct part_cause causes[] = {
		{ "running", "cpu_user", TRY_PROFILE },
		{ "interrupts", "interrupts" },
		{ "waiting", "cpu_contention", TRY_BLAME },
		{ "throttled", "throttled", TRY_PROFILE },
		{ "queued", "queue" },
		{ "peer", "peer", TRY_PROFILE },
		{ "asleep", "sleep", TRY_WAKERS },
		{ "lock", "lock", TRY_WAKERS | TRY_PROFILE },
		{ "disk", "disk", TRY_WAKERS | TRY_PROFILE },
		{ "fault", "page_faults", TRY_PROFILE },
		{ "poll", "io", TRY_WAKERS | TRY_PROFILE },
		{ "io", "io", TRY_WAKERS | TRY_PROFILE },
		{ "stopped", "stopped" },
		{ "memory", "memory", TRY_PROFILE },
		{ "other", "kernel", TRY_WAKERS | TRY_PROFILE },
		{ NULL, "sleep", TRY_PROFILE }, /* any other reason for sleep */
	};
	const struct part_cause *cause = causes;

	while (cause->part && strcmp(cause->part, call_part_specs[part].name) != 0)
		cause++;
	return cause;
}
