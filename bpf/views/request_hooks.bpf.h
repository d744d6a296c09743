/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs that see members send, receive, connect and listen. From Linux 6.3, tracepoints fire
 * after each send and receive. Older kernels get kprobes, which fire before a send and in the
 * middle of a receive.
 *
 * No hook sees every close, so the state holds the socket's inode number, and is retired when a
 * later socket has that address or when the sweep at a boundary finds it gone. A scan of all
 * descriptors finds the listeners, the local peers, and the connections that have had no traffic.
 *
 * - A tracepoint fires after a send, by when a peer on the same CPU may have answered. So a TCP
 *   send takes its time from TCP's own stamp, and any other from the sender's last preemption.
 * - TCP stamps an arrival only in jiffies. Hooking every packet would be exact, but every process
 *   would pay for it.
 * - A sleep is a wait for a peer if the thread is on the wait queue of its latest call's socket,
 *   whatever the system call.
 * - A request's budget gathers in its socket's state, at the switches of the one thread that
 *   serves it, so other threads need no counters.
 */
#pragma once

#include "bpf/kernel/slices.bpf.h"
#include "bpf/views/request_sends.bpf.h"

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
	if (listens)
		watch_accept_queue(socket, sk);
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
	if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
		note_accept_queue(sk);
	if (from != TCP_SYN_SENT && from != TCP_ESTABLISHED &&
	    !(from == TCP_LISTEN && to == TCP_CLOSE))
		return;
	socket = socket_find(sk);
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
