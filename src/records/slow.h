/* SPDX-License-Identifier: MIT */
/* What the makers and readers of `slow`, `slowest` and `call_budget` records share. */
#pragma once

#include "records/record.h"
#include "source/config.h"
#include "util/duration.h"

/* The parts of a record's time, which do not overlap. */
enum call_part {
	CALL_PART_RUNNING, /* without the interrupts */
	CALL_PART_INTERRUPTS,
	CALL_PART_WAITING, /* without the throttled time */
	CALL_PART_THROTTLED,
	CALL_PART_QUEUED,
	CALL_PART_ASLEEP, /* where the back end cannot tell the reason; the reasons follow */
	CALL_PART_PEER = CALL_PART_ASLEEP + 11, /* taken out of the sleep in poll and on I/O */
	CALL_PARTS,
};

struct call_part_spec {
	const char *name;   /* one word; for a sleep, its reason */
	const char *phrase; /* follows a time: "on locks" */
};

extern const struct call_part_spec call_part_specs[CALL_PARTS];

/*
 * Returns false if the record has no budget. Then only the time in the queue can be other than 0.
 */
bool call_parts_of(const struct record *record, u64 ns[CALL_PARTS]);

/* Any other name gives CALL_PART_RUNNING, as those of the budget's items on a CPU do. */
enum call_part call_part_named(const char *name);

enum call_part largest_call_part(const u64 ns[CALL_PARTS]);

/* The `kind` field for a span with @subject. */
const char *call_kind_of(u64 subject);

/* Whether the record is of a request or of a call to a peer. */
bool call_is_turn(const struct record *record);

/*
 * What a text calls the record's span, in at most @length characters: its name, just "chain", or
 * "request to ADDRESS". @out has room for @length + 1.
 */
const char *call_title(char *out, size_t length, const struct record *record);

/* The options that select the same slow calls again. If memory runs out, the list is cut short. */
void list_slow_args(const struct view_settings *settings, struct vec *args,
		    char length[DURATION_SIZE]);
