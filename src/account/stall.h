/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that tell a stall from a target's usual self. Two things have a rhythm. A thread keeps
 * coming back for work: it sleeps idly or for a peer, or it sends or receives. An address keeps
 * answering requests. A stall is a gap in a rhythm that is far longer than those before it.
 */
#pragma once

#include "account/span.h"

#define SHORTEST_STALL_NS 150000000ULL
#define LEAST_HISTORY_NS 1000000000ULL /* a start-up has no usual self yet */
#define LEAST_BEATS 20
#define MISSED_BEATS 10 /* a stall is as long as this many usual gaps */
#define BEAT_SHIFT 20	/* beats that are closer than about a millisecond may count as one */
#define LONG_GAP_NS (16ULL << BEAT_SHIFT)

/* All zeros has had no beat. Times are in ktime. */
struct rhythm {
	u64 first;
	u64 last;
	u64 squares; /* of its long gaps that were no stalls, in units of 2^BEAT_SHIFT ns */
	u32 beats;
	u32 has_served; /* for a thread: it has answered a request */
};

/* The mean time from one beat to the next. */
BPF_HOST_INLINE u64 rhythm_usual_ns(const struct rhythm *rhythm)
{
	return (rhythm->last - rhythm->first) / max_u64(rhythm->beats, 1);
}

/*
 * Takes a gap of LONG_GAP_NS or more since the last beat, and returns whether it is a stall. The
 * squares over the history give the length of the gap that an instant usually falls in. A gap in
 * an event loop holds up every client, however seldom they come, so that needs no steady beat.
 */
BPF_HOST_INLINE bool rhythm_take_gap(struct rhythm *rhythm, u64 gap_ns, bool is_event_loop)
{
	u64 history_ns = sat_sub(rhythm->last, rhythm->first), gap = gap_ns >> BEAT_SHIFT;

	if (gap_ns >= SHORTEST_STALL_NS && history_ns >= LEAST_HISTORY_NS &&
	    (is_event_loop ||
	     (rhythm->beats >= LEAST_BEATS && rhythm_usual_ns(rhythm) <= gap_ns / MISSED_BEATS)) &&
	    3 * rhythm->squares <= gap * (history_ns >> BEAT_SHIFT))
		return true;
	/* What a thread does before it first asks for work is its start-up, and not its habit. */
	if (rhythm->beats)
		rhythm->squares += gap * gap;
	else
		rhythm->first += gap_ns;
	return false;
}

/* What a thread has spent since it last came back for work. The rest of the time it has run. */
struct stretch {
	u64 wait_ns;
	u64 throttled_ns; /* a part of the wait */
	u64 slept_ns;
	u32 kind;    /* of the heaviest of those sleeps, with its stack's number above KIND_BITS */
	u32 kind_us; /* the sleep for that reason, in units of 1,024 ns */
};

BPF_HOST_INLINE void stretch_add_sleep(struct stretch *stretch, u32 kind, u64 ns)
{
	u32 us = (u32)(ns >> 10), kept_us = stretch->kind_us;

	stretch->slept_ns += ns;
	if (kind_reason(kind) == kind_reason(stretch->kind))
		stretch->kind_us += us;
	else
		stretch->kind_us = (u32)max_u64(us, kept_us);
	if (us >= kept_us)
		stretch->kind = kind;
}

enum stall_kind {
	STALL_THREAD,	/* a thread did not come back for work */
	STALL_REQUESTS, /* an address answered nobody */
	STALL_BUDGET,	/* some intervals were far from the earlier ones */
};

/* A gap in a rhythm, and the figures of the thread that ended it. */
struct stall_sighting {
	u64 total_ns;
	u64 usual_ns;
	struct stretch stretch;
	/* For STALL_REQUESTS: of the request that ended the gap. `spent` is zero unless it had one
	 * thread. */
	struct spent spent;
	u64 request_ns;
	u64 queued_ns;
	u64 call_ns; /* of a call to a peer that ended just before */
	u32 endpoint;
	u32 peer_endpoint;
	u32 slot; /* the thread's */
	u32 tid;
	union comm thread_comm;
	u8 kind;
	u8 has_budget;
	u8 in_kernel;	     /* most of the thread's latest ticks struck there */
	u8 between_requests; /* it serves requests, and had none open */
};
