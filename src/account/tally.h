/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How the rules for calls and steps hand over what they measure. BPF defines these functions in
 * bpf/kernel/latency.bpf.h, where they write to its tables, and the host in stats/tally.c, where
 * they write to the ledger.
 */
#pragma once

#include "account/latency.h"

struct tally; /* the host's state; BPF ignores it */

struct destination {
	u64 subject;
	u32 scale; /* the index of its linear histogram's scale */
	/* No other hook can be writing this CPU's parts, so no atomics are needed. */
	bool exclusive;
	/* A batch's buffer, or NULL for the open one. */
	const u32 *buffer;
};

/* Samples that must all land in the same interval. */
struct tally_batch {
	u32 buffer;
	u32 *writers;
};

/* Adds one timed call. */
BACK_END void tally_time(struct tally *tally, struct destination to, struct sample sample);

/* Adds @calls untimed calls. */
BACK_END void tally_count(struct tally *tally, struct destination to, u64 calls);

BACK_END void tally_begin(struct tally_batch *batch);
BACK_END void tally_end(const struct tally_batch *batch);
