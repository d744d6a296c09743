/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that find requests and calls on a socket, from nothing but the direction and the time
 * of its traffic. One side asks and the other answers, and that exchange is a turn:
 *
 *    arrival     first read     last read          first send      last send       a request
 *       |--queued--|----upload-----|------------------|----transfer----|
 *              first send      last send         first read       last read       a call
 *       '------------- the turn's length -------------'
 */
#pragma once

#include "account/latency.h"

/* A last message that gets no answer within this time, as before a close, was never meant to. */
#define GOODBYE_NS (100 * 1000 * 1000ULL)
/* A longer pause between two messages of one turn shows that they are not one question. */
#define PAUSE_NS (10 * 1000 * 1000ULL)
/* A service that answers other requests promptly has held one of this length on purpose. */
#define LONG_POLL_NS (10 * 1000 * 1000 * 1000ULL)

enum turn_flag {
	TURN_DATAGRAMS = 1,
	TURN_ANSWERED = 2,  /* a turn on this socket has ended with an answer */
	TURN_IRREGULAR = 4, /* a message on it has gone unanswered, as in HTTP/2 or a log stream */
	TURN_AWAITED = 8,   /* a thread has slept until the open turn's answer */
	TURN_FOR_REQUEST = 16, /* with --downstream: a call on it was made to serve a request */
	TURN_EARLIER = 32,     /* the socket had traffic before procstat saw it */
	TURN_OVERDUE = 64,     /* a sweep found the open turn too old to be a goodbye */
};

/* All zeros is a stream socket that has had no traffic. */
struct turns {
	u64 began;    /* the open turn's start, or 0 */
	u64 taken;    /* its first read or send */
	u64 latest;   /* the socket's latest traffic, in either direction */
	u64 answered; /* when its latest answer began, or 0 */
	u64 flags;
};

/* What an answer has ended or continued. */
struct turn_end {
	u64 ns;
	u64 queued_ns;
	u64 upload_ns;
	u64 transfer_ns;
	bool ended; /* otherwise only transfer_ns is set */
};

enum question {
	QUESTION_NEW,
	QUESTION_CONTINUED,
	QUESTION_REPEATED, /* a datagram after one that got no answer */
};

/* The asking side's data was read or sent at @time. It had been waiting since @arrival. */
BPF_HOST_INLINE enum question turn_ask(struct turns *turns, u64 arrival, u64 time)
{
	u64 previous = turns->latest;

	time = max_u64(time, previous);
	turns->latest = time;
	if (!turns->began) {
		/* Pipelined data came sooner, but that wait is already in the previous turn. */
		turns->began = min_u64(max_u64(arrival, previous), time);
		turns->taken = time;
		turns->flags &= ~(TURN_AWAITED | TURN_OVERDUE);
		return QUESTION_NEW;
	}
	if (time - previous < PAUSE_NS)
		return QUESTION_CONTINUED;
	turns->flags |= TURN_IRREGULAR;
	return turns->flags & TURN_DATAGRAMS ? QUESTION_REPEATED : QUESTION_CONTINUED;
}

/* The answering side's data was sent or read at @time. */
BPF_HOST_INLINE struct turn_end turn_answer(struct turns *turns, u64 time)
{
	u64 began = turns->began, previous = turns->latest;

	time = max_u64(time, previous);
	turns->latest = time;
	if (!began)
		return turns->answered ? (struct turn_end){ .transfer_ns = time - previous } :
					 (struct turn_end){ 0 };
	turns->began = 0;
	turns->answered = time;
	turns->flags |= TURN_ANSWERED;
	/* The time until a datagram is repeated was spent waiting for its answer. */
	return (struct turn_end){
		.ns = time - began,
		.queued_ns = turns->taken - began,
		.upload_ns = turns->flags & TURN_DATAGRAMS ? 0 : previous - turns->taken,
		.ended = true,
	};
}

/* A turn has no time on a CPU or of its own, so its sample carries its two parts in their place. */
BPF_HOST_INLINE struct sample turn_sample(const struct turn_end *end)
{
	return (struct sample){ .ns = end->ns,
				.oncpu_ns = end->queued_ns,
				.self_ns = end->upload_ns };
}

/* No hook sees when a Unix socket closes, so a sweep notes how long its turn has been silent. */
BPF_HOST_INLINE void turn_note_age(struct turns *turns, u64 now)
{
	if (turns->began && !(turns->flags & TURN_OVERDUE) && now >= turns->latest + GOODBYE_NS)
		turns->flags |= TURN_OVERDUE;
}

/* Whether a socket was closed with a question open, @after_ns after its latest traffic. */
BPF_HOST_INLINE bool turn_went_unanswered(const struct turns *turns, u64 after_ns)
{
	u64 flags = turns->flags & (TURN_DATAGRAMS | TURN_ANSWERED | TURN_AWAITED | TURN_OVERDUE);

	return turns->began && (flags != TURN_ANSWERED || after_ns >= GOODBYE_NS);
}

/*
 * Whether an answer is due on the socket. An event loop sleeps on all of its sockets, so only this
 * tells its wait for a peer from its wait for work.
 */
BPF_HOST_INLINE bool turn_is_expected(const struct turns *turns)
{
	return turns->began && !(turns->flags & TURN_IRREGULAR);
}

/* TCP stamps its traffic in jiffies. This finds when a jiffy began on the monotonic clock. */
struct jiffy_clock {
	u64 now;
	u64 jiffies;
	u64 jiffy_ns;
	u64 into_ns; /* at least this much of the present jiffy has passed */
};

/*
 * The time of a TCP stamp. A stamp from the previous jiffy can be a moment old, so it counts as
 * that jiffy's end: otherwise a fast server's P99 would be a jiffy. An older one counts as its
 * jiffy's middle.
 */
BPF_HOST_INLINE u64 jiffy_time(const struct jiffy_clock *clock, u32 stamp)
{
	s32 ago = (s32)((u32)clock->jiffies - stamp);

	if (ago <= 0)
		return clock->now;
	return sat_sub(clock->now, clock->into_ns + (u64)(ago - 1) * clock->jiffy_ns +
					   (ago > 1 ? clock->jiffy_ns / 2 : 0));
}
