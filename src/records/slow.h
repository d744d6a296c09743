/* SPDX-License-Identifier: MIT */
/*
 * Divides the time of a `slow`, `slowest` or `call_budget` record into parts that do not overlap.
 */
#pragma once

#include "records/record.h"

enum call_part {
	CALL_PART_RUNNING, /* without the interrupts */
	CALL_PART_INTERRUPTS,
	CALL_PART_WAITING, /* without the throttled time */
	CALL_PART_THROTTLED,
	CALL_PART_ASLEEP, /* where the back end cannot tell the reason; the reasons follow */
	CALL_PARTS = CALL_PART_ASLEEP + 10,
};

struct call_part_spec {
	const char *name;   /* one word; for a sleep, its reason */
	const char *phrase; /* follows a time: "on locks" */
};

extern const struct call_part_spec call_part_specs[CALL_PARTS];

/* Returns false, and gives zeros, if the record has no budget. */
bool call_parts_of(const struct record *record, u64 ns[CALL_PARTS]);

enum call_part largest_call_part(const u64 ns[CALL_PARTS]);
