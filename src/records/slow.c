// SPDX-License-Identifier: MIT
#include "records/slow.h"

#include <string.h>

#include "account/span.h"

const struct call_part_spec call_part_specs[CALL_PARTS] = {
	{ "running", "running" },
	{ "interrupts", "in interrupts" },
	{ "waiting", "waiting for a CPU" },
	{ "throttled", "throttled" },
	{ "asleep", "" },
	{ "lock", "on locks" },
	{ "disk", "on disk" },
	{ "fault", "in page faults" },
	{ "poll", "in poll" },
	{ "io", "on I/O" },
	{ "timer", "on a timer" },
	{ "child", "until a child ended" },
	{ "stopped", "while stopped" },
	{ "other", "in the kernel" },
};

bool call_parts_of(const struct record *record, u64 ns[CALL_PARTS])
{
	const struct value *sleeps = record_get(record, F_sleeps);

	memset(ns, 0, CALL_PARTS * sizeof(*ns));
	ns[CALL_PART_INTERRUPTS] = record_find(record, F_interrupt_ns)->number;
	ns[CALL_PART_RUNNING] =
		sat_sub(record_number(record, F_oncpu_ns), ns[CALL_PART_INTERRUPTS]);
	ns[CALL_PART_THROTTLED] = record_number(record, F_throttled_ns);
	ns[CALL_PART_WAITING] = sat_sub(record_number(record, F_wait_ns), ns[CALL_PART_THROTTLED]);
	ns[CALL_PART_ASLEEP] = record_number(record, F_sleep_ns);
	for (size_t i = 0; i < sleeps->number; i++) {
		for (int part = CALL_PART_ASLEEP + 1; part < CALL_PARTS; part++) {
			if (strcmp(sleeps->texts[i], call_part_specs[part].name) != 0)
				continue;
			ns[part] = sleeps->counts[i];
			ns[CALL_PART_ASLEEP] = sat_sub(ns[CALL_PART_ASLEEP], ns[part]);
		}
	}
	return record_has(record, F_oncpu_ns);
}

enum call_part call_part_named(const char *name)
{
	for (enum call_part part = 0; part < CALL_PARTS; part++)
		if (!strcmp(call_part_specs[part].name, name))
			return part;
	return CALL_PART_RUNNING;
}

enum call_part largest_call_part(const u64 ns[CALL_PARTS])
{
	enum call_part largest = 0;

	for (enum call_part part = 0; part < CALL_PARTS; part++)
		if (ns[part] > ns[largest])
			largest = part;
	return largest;
}

const char *call_kind_of(u64 subject)
{
	if (subject_has_steps(subject))
		return "chain";
	return subject_kind(subject) == SUBJECT_FUNCTION ? "func" : "syscall";
}

const char *call_title(const struct record *record)
{
	return strcmp(record_text(record, F_kind), "chain") ? record_text(record, F_name) : "chain";
}

void list_slow_args(const struct view_settings *settings, struct vec *args,
		    char length[DURATION_SIZE])
{
	char *pattern;

	if (vec_push(args, "--slow") || vec_push(args, duration_exact(length, settings->slow_ns)))
		return;
	vec_for_each(pattern, &settings->functions) {
		if (vec_push(args, "-f") || vec_push(args, pattern))
			return;
	}
	if (settings->steps && !vec_push(args, "--chain"))
		vec_push(args, (char *)settings->steps);
}
