/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs that see members send, receive, connect and listen, and apply account/turn.h.
 *
 * From Linux 6.3, tracepoints fire after each send and receive. By then a local peer that the send
 * woke may have run and even answered, so the time of a send has to be worked out. Older kernels
 * get kprobes, which fire before a send and in the middle of a receive.
 */
#pragma once

#include "bpf/kernel/slices.bpf.h"
#include "bpf/kernel/turn_spans.bpf.h"
#include "bpf/views/request_sockets.bpf.h"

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

/* Completes @traffic, and returns the entry of a member's socket that has turns, or NULL. */
static __always_inline struct socket_state *begin_traffic(struct traffic *traffic, bool sending)
{
	const struct task_struct *task = current_task();
	const struct core_cpu *cpu = this_cpu();
	struct socket_state *socket;

	traffic->has_slice = cpu && cpu->task == thread_key(task);
	traffic->slot = likely(traffic->has_slice) ? cpu->thread : (u32)thread_known(task);
	if (!is_member(process_of(threads_at(traffic->slot))))
		return NULL;
	if (config.turn_spans && !traffic->has_slice)
		start_late_clock(traffic->slot);
	socket = socket_at(traffic->sk);
	traffic->is_new = !socket || socket->inode != traffic->reading.inode;
	if (unlikely(traffic->is_new)) {
		union comm comm = task_comm(task->group_leader);

		if (!socket_add(traffic->sk, socket_classify(traffic->sk, sending), &comm))
			return NULL;
		socket = socket_at(traffic->sk);
	}
	if (!socket || socket->use >= USE_LISTENER)
		return NULL;
	if (unlikely(!socket->has_traffic))
		take_first_traffic(socket, traffic);
	return socket;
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
	return !thread->ended_kind && traffic->has_slice && ran_ns < SEND_TAIL_NS &&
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

	if (!socket || !traffic || !thread || thread->ended_kind || !traffic->has_slice ||
	    socket->use != USE_CLIENT || socket->turns.began)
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

__noinline int on_sent(struct traffic *traffic)
{
	struct socket_state *socket = traffic ? begin_traffic(traffic, true) : NULL;
	u64 departed = 0;

	if (!traffic || !socket)
		return 0;
	/* A kprobe fires before the send, which may be about to fail. */
	if (config.socket_kprobes && socket->protocol == PROTOCOL_TCP && !tcp_can_send(traffic->sk))
		return 0;
	if (!config.socket_kprobes && socket->protocol == PROTOCOL_TCP) {
		socket->sequence -= traffic->is_new;
		if (!tcp_has_sent(socket, &traffic->reading, &departed))
			return 0;
	}
	/* The clock is dear, and is of use beside the stamp only to tell a wait after the send. */
	if (likely(departed && !traffic->is_new && !socket->wait_ns && !config.spans)) {
		traffic->time = traffic->now = departed;
	} else {
		traffic->time = traffic->now = bpf_ktime_get_ns();
		if (!config.socket_kprobes)
			traffic->time = time_of_send(socket, traffic, departed);
	}
	if (unlikely(socket->connecting))
		end_connect(socket, traffic->time, true);
	if (unlikely(socket->protocol == PROTOCOL_UDP))
		address_datagram(socket, traffic->sk, traffic->now);
	if (config.socket_kprobes || socket->protocol != PROTOCOL_UNIX ||
	    !take_overtaken_call(socket, traffic))
		take_sent(socket, traffic);
	return 0;
}

/*
 * Makes up for a send whose hook has not run yet, because its thread was preempted, and which
 * another thread's receive has overtaken. Returns false if the receive took no data after all.
 */
static __always_inline bool prepare_tcp_receive(struct socket_state *socket,
						struct traffic *traffic)
{
	u64 departed = 0;

	if (config.socket_kprobes) {
		u32 previous = socket->sequence;

		socket->sequence = TCP_FIELD(traffic->sk, copied_seq);
		return socket->sequence != previous;
	}
	if (unlikely(tcp_has_sent(socket, &traffic->reading, &departed) && departed)) {
		traffic->time = min_u64(departed, traffic->now);
		take_sent(socket, traffic);
		traffic->time = traffic->now;
	}
	return true;
}

__noinline int on_received(struct traffic *traffic)
{
	struct socket_state *socket = traffic ? begin_traffic(traffic, false) : NULL;
	struct jiffy_clock clock;
	u64 arrival;

	if (!traffic || !socket)
		return 0;
	clock = jiffy_clock_at(bpf_jiffies64());
	traffic->time = traffic->now = clock.now;
	if (socket->protocol == PROTOCOL_TCP && !prepare_tcp_receive(socket, traffic))
		return 0;
	if (socket->use == USE_CLIENT)
		return take_answer(socket, traffic);
	arrival = socket->protocol == PROTOCOL_TCP ? jiffy_time(&clock, traffic->reading.received) :
						     unix_arrival(socket, traffic->sk, true);
	return take_question(socket, traffic, arrival ? arrival : traffic->now);
}

/* With @is_typed, the hook has a pointer to the socket that it can follow: @typed. */
static __always_inline void on_traffic(bool sent, u64 sk, bool is_typed, struct sock *typed)
{
	struct traffic traffic;

	if (sent && READ_ONCE(serves_unix_sockets) &&
	    (!is_typed || typed->__sk_common.skc_family == AF_UNIX))
		stamp_unix_send(sk);
	if (!maybe_member(current_task()))
		return;
	traffic = (struct traffic){ sk };
	if (is_typed)
		sock_read_typed(typed, &traffic.reading);
	else
		sock_read(sk, &traffic.reading);
	if (sent)
		on_sent(&traffic);
	else
		on_received(&traffic);
}

static __always_inline void on_tracepoint_traffic(bool sent, const u64 *args)
{
	struct sock *sk = (struct sock *)args[0];

	if ((int)args[1] > 0 && (sent || !(args[2] & MSG_ERRQUEUE)))
		on_traffic(sent, address_of(sk), true, sk);
}

static __always_inline void
on_recorded_traffic(bool sent, const struct trace_event_raw_sock_msg_length *record)
{
	if (record->ret > 0 && (sent || !(record->flags & MSG_ERRQUEUE)))
		on_traffic(sent, (u64)record->sk, false, NULL);
}

PREEMPTIBLE_HOOK(socket_send, sock_send_length, on_tracepoint_traffic(true, args),
		 on_recorded_traffic(true, record))
PREEMPTIBLE_HOOK(socket_recv, sock_recv_length, on_tracepoint_traffic(false, args),
		 on_recorded_traffic(false, record))

static __always_inline u64 probed_sock(struct pt_regs *regs)
{
	u64 first = regs->KPROBE_FIRST_ARG_REGISTER, fourth = regs->KPROBE_FOURTH_ARG_REGISTER;
	enum socket_argument argument = bpf_get_attach_cookie(regs);

	if (argument == ARGUMENT_READ_STATE && bpf_core_type_exists(struct unix_stream_read_state))
		first = (u64)FIELD_AT(unix_stream_read_state, fourth, socket);
	return argument == ARGUMENT_SOCK ? first : (u64)FIELD_AT(socket, first, sk);
}

SEC("?kprobe")
int socket_send_probe(struct pt_regs *regs)
{
	if (READ_ONCE(serves_unix_sockets) || maybe_member(current_task()))
		on_traffic(true, probed_sock(regs), false, NULL);
	return 0;
}

SEC("?kprobe")
int socket_recv_probe(struct pt_regs *regs)
{
	if (maybe_member(current_task()))
		on_traffic(false, probed_sock(regs), false, NULL);
	return 0;
}

/* The current task has called connect() or listen(). */
static __always_inline void on_tcp_open(u64 sk, bool listens)
{
	const struct task_struct *task = current_task();
	struct core_thread *thread = maybe_member(task) ? threads_at(thread_known(task)) : NULL;
	struct socket_state *socket;
	union comm comm;

	if (!thread || !is_member(process_of(thread)) || sock_protocol(sk) != PROTOCOL_TCP ||
	    sock_is_kernels(sk) || (listens && !SOCK_COMMON(sk, skc_num)))
		return;
	comm = task_comm(task->group_leader);
	socket = socket_add(sk, listens ? USE_LISTENER : USE_CLIENT, &comm) ? socket_at(sk) : NULL;
	if (!socket || listens)
		return;
	socket->connecting = bpf_ktime_get_ns();
	thread_awaits(thread, sk);
}

/* Apart from an open, this can run in any task and in a softirq. */
static __always_inline void on_tcp_state(u64 sk, int from, int to)
{
	struct socket_state *socket;
	u64 now;

	if (to == TCP_SYN_SENT || to == TCP_LISTEN) {
		on_tcp_open(sk, to == TCP_LISTEN);
		return;
	}
	socket = from == TCP_SYN_SENT || from == TCP_ESTABLISHED ? socket_find(sk) : NULL;
	if (!socket)
		return;
	now = bpf_ktime_get_ns();
	end_connect(socket, now, to == TCP_ESTABLISHED);
	if (to != TCP_ESTABLISHED) {
		socket->closed_at = now;
		socket_count_trouble(socket, sk, open_buffer());
	} else if (!config.socket_kprobes) {
		socket->sequence = TCP_FIELD(sk, write_seq);
	}
}

#define STATE_RECORD(field) (((const struct trace_event_raw_inet_sock_set_state *)record)->field)

PREEMPTIBLE_HOOK(socket_change, inet_sock_set_state,
		 on_tcp_state(address_of((const void *)args[0]), (int)args[1], (int)args[2]),
		 on_tcp_state((u64)STATE_RECORD(skaddr), STATE_RECORD(oldstate),
			      STATE_RECORD(newstate)))
