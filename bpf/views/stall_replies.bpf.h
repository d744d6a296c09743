/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the gaps in which an address answered nobody, although a request was waiting. */
#pragma once

#include "bpf/kernel/sockets.bpf.h"
#include "bpf/kernel/stalls.bpf.h"

/* A lull in the traffic is no gap, so a gap is no longer than the request that ends it. */
__noinline int replies_take_gap(const struct socket_state *socket, u32 slot,
				const struct turn_end *end, u64 gap_ns)
{
	struct core_endpoint *endpoint = socket ? endpoints_at(socket->endpoint) : NULL;
	const struct core_thread *thread = threads_at(slot);
	struct core_stall_event *event;

	if (!socket || !endpoint || !thread || !end ||
	    !rhythm_take_gap(&endpoint->rhythm, gap_ns, false))
		return 0;
	event = sighting_begin(slot, thread, socket->turns.latest, gap_ns);
	if (!event)
		return 0;
	event->sighting.kind = STALL_REQUESTS;
	event->sighting.usual_ns = rhythm_usual_ns(&endpoint->rhythm);
	event->sighting.endpoint = socket->endpoint;
	event->sighting.request_ns = end->ns;
	event->sighting.queued_ns = end->queued_ns;
	event->sighting.has_budget = socket->thread == slot;
	event->sighting.spent = socket->spent;
	event->sighting.stretch.wait_ns = socket->wait_ns;
	event->sighting.peer_endpoint = state.long_call.endpoint;
	if (state.long_call.process == thread->process &&
	    socket->turns.latest - state.long_call.ended < gap_ns / 4)
		event->sighting.call_ns = state.long_call.ns;
	bpf_ringbuf_submit(event, 0);
	return 0;
}

/* A turn has ended. Each CPU writes to a busy endpoint only about once a millisecond. */
__noinline int stall_on_answer(const struct socket_state *socket, u32 slot,
			       const struct turn_end *end)
{
	struct core_endpoint *endpoint = socket ? endpoints_at(socket->endpoint) : NULL;
	struct core_thread *thread = threads_at(slot);
	u64 now, gap_ns;

	if (!socket || !endpoint || !thread || !end)
		return 0;
	now = socket->turns.latest;
	if (socket->use == USE_CLIENT) {
		if (unlikely(end->ns >= SHORTEST_STALL_NS))
			state.long_call = (struct long_call){ now, end->ns, thread->process,
							      socket->endpoint };
		return 0;
	}
	thread->rhythm.has_served = true;
	gap_ns = now - endpoint->rhythm.last;
	if (likely((s64)gap_ns < 1 << BEAT_SHIFT))
		return 0;
	gap_ns = min_u64(gap_ns, end->ns - end->upload_ns);
	if (unlikely(gap_ns >= LONG_GAP_NS))
		replies_take_gap(socket, slot, end, gap_ns);
	endpoint->rhythm.first = endpoint->rhythm.first ?: now;
	endpoint->rhythm.last = now;
	endpoint->rhythm.beats++;
	return 0;
}
