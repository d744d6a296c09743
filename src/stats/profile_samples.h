/* SPDX-License-Identifier: MIT */
/*
 * Counts the profile's samples in the ledger. A waiting or sleeping thread's stack cannot change,
 * so it is copied once and held, and counted again for each tick until the thread runs.
 *
 * Times are on the process's member clock unless noted. Each function returns -ENOMEM, or else how
 * many samples found no room and were counted under NO_STACK.
 */
#pragma once

#include "stats/ledger.h"

struct held_sample {
	struct identity who;
	bool has_row;
	u32 thread_id; /* 0 unless the thread has rows of its own */
	u32 activity;
	u32 stack;
	u64 counted_to; /* the latest tick that has been counted */
};

s64 samples_add(struct ledger *ledger, const struct held_sample *sample);

/* Counts a new sample, and the ticks since @off_since that came before it could be taken. */
s64 samples_hold(struct ledger *ledger, struct held_sample *sample, u64 off_since, u64 taken_at,
		 u64 tick_ns);

/* The thread has still not run at @time, which counts from the start of the run. */
s64 samples_extend(struct ledger *ledger, struct held_sample *sample, u64 time, u64 tick_ns);

/* The thread ran again at @resumed, after waiting @waited_ns for a CPU. */
s64 samples_release(struct ledger *ledger, struct held_sample *sample, u64 resumed, u64 waited_ns,
		    u64 tick_ns);

/* Remembers a new sample of the thread in @slot for a while. Returns 0 or -ENOMEM. */
int samples_remember(struct ledger *ledger, const struct held_sample *sample, u32 slot, u64 time);

/*
 * The function of the program in which over half of the remembered samples of the thread in @slot
 * fell during @window, or NULL. Only those count in which it was, or else was not, @running.
 */
const char *samples_caller(const struct ledger *ledger, u32 slot, struct window window,
			   bool running);
