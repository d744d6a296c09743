/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Works out when a send took place. Its tracepoint fires afterwards, and by then a local peer that
 * the send woke may have run, and even answered.
 */
#pragma once

#include "bpf/views/request_turns.bpf.h"

/* A thread that got its CPU back less than this long ago can still be in the send that lost it. */
#define SEND_TAIL_NS 50000

/*
 * A Unix socket has no stamp of its own, so each client leaves the time of its oldest unread
 * message here, at an index that its inode number gives.
 */
struct unix_stamp {
	u64 inode;
	u64 time;
};

ARRAY(unix_stamps, struct unix_stamp)

/* Any process's send does this, once the target is known to serve a Unix socket. */
__noinline int stamp_unix_send(u64 sk)
{
	struct unix_stamp *stamp;
	u32 unread;
	u64 inode;

	if (!sock_is_unix(sk) || unix_address_of(sk))
		return 0;
	unread = SOCK_FIELD(unix_peer_of(sk), sk_receive_queue.qlen) + config.socket_kprobes;
	inode = sock_inode(sk);
	stamp = unix_stamps_at(inode % UNIX_STAMPS);
	if (stamp && unread && (unread == 1 || stamp->inode != inode))
		*stamp = (struct unix_stamp){ inode, bpf_ktime_get_ns() };
	return 0;
}

/* When the oldest unread message of an accepted Unix socket was sent, or 0 if that is not known. */
__noinline u64 unix_arrival(const struct socket_state *socket, u64 sk, u32 taking)
{
	u64 inode = sock_inode(unix_peer_of(sk));
	struct unix_stamp *stamp = unix_stamps_at(inode % UNIX_STAMPS);

	if (!socket || !stamp || !inode || stamp->inode != inode)
		return 0;
	if (taking)
		stamp->inode = 0;
	return stamp->time > socket->turns.latest ? stamp->time : 0;
}

/* When the current thread last began to wait for a CPU. */
static __always_inline u64 runnable_since(const struct core_thread *thread, u64 now, u64 *ran_ns)
{
	const struct core_process *process = process_of(thread);

	*ran_ns = process ? sat_sub(member_clock(process, now), thread->arrived_at) : 0;
	return sat_sub(now, *ran_ns + thread->ended_wait_ns);
}

/* Whether the current thread's slice began inside the send that it is now ending. */
static __always_inline bool resumed_in_send(const struct core_thread *thread,
					    const struct traffic *traffic)
{
	return traffic->has_slice && !thread->ended_kind &&
	       thread->preempted_call == call_digest(current_task());
}

/*
 * Returns whether TCP has been given data since the last look, and if so sets @departed to when it
 * sent that. If TCP's stamp is no news, the data is held back or other packets are in flight before
 * it, and @departed is 0.
 */
static __always_inline bool tcp_has_sent(struct socket_state *socket,
					 const struct sock_reading *reading, u64 *departed)
{
	if (reading->written == socket->sequence)
		return false;
	socket->sequence = reading->written;
	*departed = reading->departed_us * 1000;
	if (*departed <= socket->turns.latest)
		*departed = 0;
	return true;
}

/* Whether a local peer has already taken what was just sent on a Unix or UDP socket. */
static __always_inline bool peer_has_run(const struct socket_state *socket, u64 sk)
{
	if (socket->protocol == PROTOCOL_UDP)
		return SOCK_FIELD(sk, sk_receive_queue.qlen);
	return SOCK_FIELD(sk, sk_wmem_alloc.refs.counter) <= 1;
}

/*
 * Returns when a send took place, for the cases in which TCP's stamp, @departed or 0, is not the
 * whole answer. If a local peer took the CPU from the sender, that was the time.
 */
__noinline u64 time_of_send(const struct socket_state *socket, const struct traffic *traffic,
			    u64 departed)
{
	const struct core_thread *thread = traffic ? threads_at(traffic->slot) : NULL;
	u64 since, ran_ns;

	if (!socket || !traffic || !thread)
		return 0;
	since = runnable_since(thread, traffic->now, &ran_ns);
	/* With no earlier traffic to compare with, the stamp may be that of an earlier send. */
	if (socket->protocol == PROTOCOL_TCP)
		return departed && (!traffic->is_new || departed >= since) ?
			       min_u64(departed, traffic->now) :
			       traffic->now;
	return resumed_in_send(thread, traffic) && ran_ns < SEND_TAIL_NS &&
			       since > socket->turns.latest && peer_has_run(socket, traffic->sk) ?
		       since :
		       traffic->now;
}

/*
 * A Unix socket keeps no count of what it has sent, so a receive cannot make up for a send whose
 * hook it overtakes. Returns the time of the send if that has happened, and else 0: the peer has
 * taken the message, and another thread read its answer while the sender was preempted.
 */
__noinline u64 overtaken_at(const struct socket_state *socket, const struct traffic *traffic)
{
	const struct core_thread *thread = traffic ? threads_at(traffic->slot) : NULL;
	u64 since, ran_ns;

	if (!socket || !traffic || !thread || socket->use != USE_CLIENT || socket->turns.began ||
	    !resumed_in_send(thread, traffic))
		return 0;
	since = runnable_since(thread, traffic->now, &ran_ns);
	if (socket->turns.latest <= since || socket->turns.latest > traffic->now - ran_ns)
		return 0;
	return peer_has_run(socket, traffic->sk) ? since : 0;
}

/* Returns whether the send was overtaken, and then it has taken the whole call. */
static __always_inline bool take_overtaken_call(struct socket_state *socket,
						struct traffic *traffic)
{
	u64 sent_at = overtaken_at(socket, traffic), answered_at = socket->turns.latest;

	if (!sent_at)
		return false;
	socket->turns.latest = traffic->time = sent_at;
	take_question(socket, traffic, sent_at);
	traffic->time = answered_at;
	take_answer(socket, traffic);
	return true;
}
