// SPDX-License-Identifier: MIT
#include "records/slow.h"

#include <stdlib.h>
#include <string.h>

#include "account/span.h"
#include "records/labels.h"
#include "util/text.h"

const struct call_part_spec call_part_specs[CALL_PARTS] = {
	{ "running", "running" },
	{ "interrupts", "in interrupts" },
	{ "waiting", "waiting for a CPU" },
	{ "throttled", "throttled" },
	{ "queued", "queued" },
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
	{ "memory", "for memory" },
	{ "peer", "waiting for a peer" },
};

/*
 * A record does not say which of the two reasons its wait for peers had, so the nearer goes first.
 */
static void split_off_peers(u64 ns[CALL_PARTS], u64 peer_ns)
{
	u64 *reasons[] = { &ns[call_part_named("poll")], &ns[call_part_named("io")] };
	bool io_first = llabs((s64)(*reasons[1] - peer_ns)) < llabs((s64)(*reasons[0] - peer_ns));

	for (int i = 0; i < 2; i++) {
		u64 *reason = reasons[i ^ io_first];
		u64 moved = min_u64(*reason, peer_ns - ns[CALL_PART_PEER]);

		*reason -= moved;
		ns[CALL_PART_PEER] += moved;
	}
}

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
		enum call_part part = call_part_named(sleeps->texts[i]);

		if (part <= CALL_PART_ASLEEP)
			continue;
		ns[part] = sleeps->counts[i];
		ns[CALL_PART_ASLEEP] = sat_sub(ns[CALL_PART_ASLEEP], ns[part]);
	}
	split_off_peers(ns, record_number(record, F_peer_ns));
	ns[CALL_PART_QUEUED] = record_find(record, F_queued_ns)->number;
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
	if (subject_is_turn(subject))
		return subject_kind(subject) == SUBJECT_REQUEST ? "request" : "call";
	return subject_kind(subject) == SUBJECT_FUNCTION ? "func" : "syscall";
}

bool call_is_turn(const struct record *record)
{
	return record_has(record, F_address);
}

const char *call_title(char *out, size_t length, const struct record *record)
{
	const char *kind = record_text(record, F_kind), *name = record_text(record, F_name);

	if (!call_is_turn(record))
		return shorten_function(out, length, strcmp(kind, "chain") ? name : kind);
	text_format(out, length + 1, "%s to %s", kind, name);
	return out;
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
