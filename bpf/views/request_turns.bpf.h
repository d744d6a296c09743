/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Applies account/turn.h to a member's send or receive, and adds the result to its endpoint. */
#pragma once

#include "bpf/kernel/turn_spans.bpf.h"
#include "bpf/views/request_sockets.bpf.h"
#include "bpf/views/stall_replies.bpf.h"

/* Ends the thread's account of a request that it has served alone, @late_ns after the reply. */
__noinline int add_request_budget(struct socket_state *socket, u64 served_ns, u64 late_ns)
{
	struct core_span_sums *shard;
	struct span_sums *sums;
	u64 off_ns = 0;

	if (!socket)
		return 0;
	shard = span_sums_at(endpoint_sums_slot(socket, ENDPOINT_BUDGETS));
	if (!shard)
		return 0;
	sums = &shard->buffer[open_buffer()];
	if (socket->spent.version) {
#pragma unroll
		for (u32 part = 0; part < SPENT_PARTS; part++) {
			u64 ns = socket->spent.ns[part];

			if (ns)
				__sync_fetch_and_add(&sums->spent[part], ns);
			if (part >= SPENT_ASLEEP)
				off_ns += socket->spent.ns[part];
		}
	}
	off_ns += sat_sub(socket->wait_ns, late_ns);
	__sync_fetch_and_add(&sums->calls, 1);
	__sync_fetch_and_add(&sums->total_ns, served_ns);
	__sync_fetch_and_add(&sums->oncpu_ns, sat_sub(served_ns, off_ns));
	return 0;
}

/* One send or receive of the current task. */
struct traffic {
	u64 sk;
	struct sock_reading reading;
	u64 now;  /* of the hook */
	u64 time; /* of the traffic itself */
	u32 slot; /* the thread's */
	/* Otherwise its switch-in was hidden, and its last sleep is not charged yet. */
	u16 has_slice;
	u16 is_new; /* the socket had no entry */
};

/* The socket's asking side has sent data, which has been waiting since @arrival. */
__noinline int take_question(struct socket_state *socket, const struct traffic *traffic,
			     u64 arrival)
{
	struct core_thread *thread = traffic ? threads_at(traffic->slot) : NULL;
	enum question question;

	if (!socket || !traffic || !thread)
		return 0;
	stretch_on_traffic(traffic->slot, thread, traffic->now);
	question = turn_ask(&socket->turns, arrival, traffic->time);
	if (config.turn_spans && question == QUESTION_NEW)
		span_begin_turn(socket, traffic->sk, traffic->slot, traffic->now);
	if (question == QUESTION_REPEATED)
		endpoint_add(socket, open_buffer(), ENDPOINT_UNANSWERED, 1);
	if (socket->use == USE_CLIENT) {
		thread_awaits(thread, traffic->sk);
		if (config.downstream && thread->serving)
			socket->turns.flags |= TURN_FOR_REQUEST;
	} else if (question == QUESTION_NEW) {
		thread->serving = traffic->sk;
		socket->thread = traffic->has_slice ? traffic->slot : SLOT_MISSING;
		socket->wait_ns = 0;
		if (socket->spent.version)
			__builtin_memset(&socket->spent, 0, sizeof(socket->spent));
	}
	return 0;
}

static __always_inline int add_transfer(const struct socket_state *socket, u64 ns)
{
	struct core_endpoint *endpoint = endpoints_at(socket->endpoint);

	if (endpoint)
		counter_raise(&endpoint->gauges.transfer_max_ns,
			      socket->turns.latest - socket->turns.answered, true);
	return endpoint_add(socket, open_buffer(), ENDPOINT_TRANSFER_NS, ns);
}

__noinline int take_answer(struct socket_state *socket, const struct traffic *traffic)
{
	struct core_thread *thread = traffic ? threads_at(traffic->slot) : NULL;
	struct turn_end end;
	enum socket_side side;
	u64 subject;
	u32 octave;

	if (!socket || !traffic || !thread)
		return 0;
	stretch_on_traffic(traffic->slot, thread, traffic->now);
	end = turn_answer(&socket->turns, traffic->time);
	if (!READ_ONCE(state.boundary)) /* the run has not started */
		return 0;
	if (!end.ended)
		return end.transfer_ns ? add_transfer(socket, end.transfer_ns) : 0;
	side = socket->use == USE_CLIENT;
	if (config.downstream && side == SIDE_CLIENT &&
	    socket->turns.flags & (TURN_FOR_REQUEST | TURN_AWAITED))
		note_demand(socket->endpoint, thread->process,
			    socket->turns.flags & TURN_FOR_REQUEST ? DEMAND_IN_REQUEST :
								     DEMAND_WAITED);
	subject = endpoint_subject(side, socket->endpoint, ENDPOINT_LENGTHS);
	octave = octave_of(end.ns);
	latency_add_to((struct destination){ subject, .exclusive = !config.preemptible_hooks },
		       octave, bucket_of(end.ns, octave), turn_sample(&end));
	span_end_turn(socket, traffic->sk, traffic->slot, &end, traffic->now);
	stall_on_answer(socket, traffic->slot, &end);
	if (thread->serving == traffic->sk) {
		if (socket->thread == traffic->slot && traffic->has_slice)
			add_request_budget(socket, end.ns - end.queued_ns,
					   traffic->now - traffic->time);
		thread->serving = 0;
	} else if (thread->awaited == traffic->sk && !thread->serving) {
		thread->awaited = 0;
	}
	return 0;
}

static __always_inline void take_sent(struct socket_state *socket, const struct traffic *traffic)
{
	if (socket->use == USE_CLIENT)
		take_question(socket, traffic, traffic->time);
	else
		take_answer(socket, traffic);
}

/* A socket has one open call, so a datagram to another address ends the last one's. */
__noinline int address_datagram(struct socket_state *socket, u64 sk, u64 now)
{
	struct socket_address address = { .protocol = PROTOCOL_UDP };
	union comm comm = task_comm(current_task()->group_leader);
	u32 previous;
	int sums;

	if (!socket)
		return 0;
	read_address(sk, true, &address);
	if (!address.port) {
		address.ip[0] = address.ip[1] = 0;
		read_destination(&address);
	}
	previous = socket->endpoint;
	sums = socket->turns.began && now - socket->turns.latest >= PAUSE_NS ?
		       endpoint_sums_slot(socket, ENDPOINT_SUMS) :
		       SLOT_MISSING;
	socket_find_endpoint(socket, sk, &address, &comm);
	if (socket->endpoint != previous) {
		endpoint_sum_add(sums, open_buffer(), ENDPOINT_UNANSWERED, 1);
		socket->turns.began = 0;
	}
	return 0;
}

static __always_inline void end_connect(struct socket_state *socket, u64 now, bool made)
{
	u64 since = __sync_lock_test_and_set(&socket->connecting, 0), buffer = open_buffer();

	if (!since)
		return;
	socket->turns.latest = now;
	endpoint_add(socket, buffer, made ? ENDPOINT_CONNECTIONS : ENDPOINT_UNANSWERED, 1);
	endpoint_add(socket, buffer, made ? ENDPOINT_CONNECT_NS : ENDPOINT_UNANSWERED_NS,
		     now - since);
}

/* Counts a new connection at its first traffic. A TCP client's was counted when it connected. */
__noinline int take_first_traffic(struct socket_state *socket, const struct traffic *traffic)
{
	struct core_endpoint *endpoint = socket ? endpoints_at(socket->endpoint) : NULL;

	if (!socket || !traffic || !endpoint)
		return 0;
	socket->has_traffic = true;
	if (!endpoint->has_traffic)
		endpoint->has_traffic = true;
	if (!(socket->turns.flags & TURN_EARLIER) &&
	    (socket->use == USE_SERVER || socket->protocol == PROTOCOL_UNIX))
		endpoint_add(socket, open_buffer(), ENDPOINT_CONNECTIONS, 1);
	/*
	 * An accepted socket is a copy of its listener, so it has the queue's depth when it joined.
	 */
	if (traffic->is_new && socket->use == USE_SERVER && socket->protocol == PROTOCOL_TCP)
		counter_raise(&endpoint->gauges.backlog_max,
			      SOCK_FIELD(traffic->sk, sk_ack_backlog) + 1, true);
	return 0;
}
