/* SPDX-License-Identifier: MIT */
/*
 * The members that need confined probes, and the time for which they have lacked them. It makes no
 * system call: bpf/host/coverage.c feeds it and does the attaching. Times are on the kernel's
 * clock.
 */
#pragma once

#include "account/cpu.h"
#include "util/vec.h"

#define NO_GAP WINDOW_OPEN

/* The confined probes of one process. All zeros means that it has none. */
struct member_probes {
	struct vec links;
	u32 attachment;
	int tid; /* the thread that they are tied to, or 0 if that has gone */
	size_t count;
	bool classic; /* they are classic uprobes */
};

/* One membership period of one process. */
struct period {
	struct identity who;
	struct window window;
	u64 gap_since; /* since when it has lacked some probe, or NO_GAP */
	bool listed;   /* it is in `current` */

	/* The roster only zeroes these, for a new period. */
	struct member_probes probes;
	bool refused; /* the kernel refused its probes, and would again */
	bool missing; /* the latest reading of the table did not show the process */
};

struct roster {
	struct period *slots; /* each keeps its latest period, to recognise news that comes late */
	struct vec current; /* the periods that are open, oldest first, and some that have ended */
	u64 needed_since;   /* file-wide probes served until then; WINDOW_OPEN while they do */
	u64 closed_gaps_ns;
};

/* For a table of processes with @slots. Returns 0 or -ENOMEM. */
int roster_init(struct roster *roster, size_t slots);
void roster_release(struct roster *roster);

/* Whether @window would replace @known. It may have been read in the middle of a change. */
static inline bool roster_is_new(const struct period *known, struct window window)
{
	return window.since > known->window.since && window.since <= window.until;
}

/*
 * Takes in what was seen of the process in @slot. A new period starts with a gap. Returns the
 * slot's period if that is the one seen and is still open, or else NULL.
 */
struct period *roster_observe(struct roster *roster, u32 slot, struct identity who,
			      struct window window);

void roster_open_gap(struct period *period, u64 time);
void roster_close_gap(struct roster *roster, struct period *period, u64 time);
void roster_end_period(struct roster *roster, struct period *period, u64 time);

/* Takes the periods that have ended off `current`. */
void roster_prune(struct roster *roster);

/* The length of all gaps up to @time. */
u64 roster_gaps_ns(const struct roster *roster, u64 time);
