/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How requests and calls make spans, by account/turn_span.h. All of it needs `config.turn_spans`.
 */
#pragma once

#include "bpf/kernel/sockets.bpf.h"
#include "bpf/kernel/spans.bpf.h"

/* The current thread has opened a turn on @sk. */
__noinline int span_begin_turn(struct socket_state *socket, u64 sk, u32 slot, u64 now)
{
	struct turn_thread *turns = turn_thread_of(slot);
	const struct core_thread *thread = threads_at(slot);
	struct span_thread *spans = span_thread_of(slot);
	struct turn_mark *mark;

	if (!turns || !socket || !thread || !spans)
		return 0;
	socket->process = thread->process + 1;
	mark = &turns->marks[SIDE_CLIENT];
	if (socket->use == USE_SERVER) {
		mark->socket = 0;
		mark = &turns->marks[SIDE_SERVER];
		__builtin_memset(turns->peers, 0, sizeof(turns->peers));
		/*
		 * No chain is timed in such a run. This keeps the request's culprits until its end.
		 */
		spans->marks[MARK_FIRST_STEP].time = now;
	}
	mark->socket = sk;
	mark->taken = socket->turns.taken;
	mark->clock_ns = clock_read(&thread->clock, now);
	mark->spent = spans->spent;
	return 0;
}

/* Completes the thread's `span` and `turn`, which have their lengths. */
__noinline int span_describe_turn(const struct socket_state *socket, u64 sk, u32 slot, u64 now)
{
	struct turn_thread *turns = turn_thread_of(slot);
	const struct core_thread *thread = threads_at(slot);
	struct span_thread *spans = span_thread_of(slot);
	struct turn_mark *mark;
	enum socket_side side;

	if (!turns || !socket || !thread || !spans)
		return 0;
	side = socket->use == USE_CLIENT;
	mark = &turns->marks[masked_index(side, SOCKET_SIDES)];
	turns->span.subject = endpoint_subject(side, socket->endpoint, 0);
	turns->span.began = socket->turns.latest - turns->span.total_ns;
	turns->span.flags = turns->span.oncpu_ns = 0;
	if (turn_is_marked(mark, sk, &socket->turns)) {
		turns->span.flags = SPAN_HAS_BUDGET;
		turns->span.oncpu_ns =
			min_u64(sat_sub(clock_read(&thread->clock, now), mark->clock_ns),
				turns->span.total_ns - turns->turn.queued_ns);
	}
	__builtin_memcpy(turns->turn.peers, turns->peers, sizeof(turns->peers));
	mark->socket = 0;
	if (side == SIDE_SERVER)
		spans->marks[MARK_FIRST_STEP].time = 0;
	return 0;
}

/*
 * The current thread has ended a turn on @sk. This is inline, as its callers have no spare frame.
 */
static __always_inline void span_end_turn(const struct socket_state *socket, u64 sk, u32 slot,
					  const struct turn_end *end, u64 now)
{
	struct turn_thread *turns = turn_thread_of(slot);
	const struct span_thread *spans = turns ? span_thread_of(slot) : NULL;
	const struct spent *from;

	if (!turns || !spans)
		return;
	turns->span.total_ns = end->ns;
	turns->turn.queued_ns = end->queued_ns;
	turns->turn.upload_ns = end->upload_ns;
	span_describe_turn(socket, sk, slot, now);
	from = &turns->marks[masked_index(socket->use, SOCKET_SIDES)].spent;
	span_end(slot, &turns->span, turns->span.flags & SPAN_HAS_BUDGET ? from : &spans->spent,
		 &spans->spent, NULL, &turns->turn);
}
