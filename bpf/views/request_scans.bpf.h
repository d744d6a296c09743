/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that the loader runs itself, to find what no send or receive shows. */
#pragma once

#include "bpf/kernel/files.bpf.h"
#include "bpf/views/request_downstream.bpf.h"
#include "bpf/views/request_hooks.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct file *file;
};

#pragma clang attribute pop

/* Whether a client has sent data that the server has not read. If so, sets @since. */
static __always_inline bool has_unread_request(const struct socket_state *socket, u64 sk,
					       u64 *since)
{
	struct jiffy_clock clock;

	if (socket->protocol == PROTOCOL_UNIX) {
		if (!SOCK_FIELD(sk, sk_receive_queue.qlen))
			return false;
		*since = unix_arrival(socket, sk, false);
		return true;
	}
	if (TCP_FIELD(sk, rcv_nxt) == TCP_FIELD(sk, copied_seq) ||
	    SOCK_COMMON(sk, skc_state) != TCP_ESTABLISHED)
		return false;
	clock = jiffy_clock_at(bpf_jiffies64());
	*since = jiffy_time(&clock, tcp_received_at(sk));
	return true;
}

static __always_inline void count_open(struct endpoint_gauges *gauges, u64 count, u64 since)
{
	gauges->open += count;
	if (since)
		gauges->open_max_ns =
			max_u64(gauges->open_max_ns, sat_sub(boundary_time(state.boundary), since));
}

/* Retires a socket that is gone, or else counts what is open on it. */
__noinline int sweep_socket(struct socket_state *socket, u64 sk)
{
	u64 buffer = boundary_closed_buffer(state.boundary), inode, since = 0;
	struct core_endpoint *endpoint;

	if (!socket)
		return 0;
	inode = READ_ONCE(socket->inode);
	if (inode != sock_inode(sk) || !inode) {
		socket_retire(socket, inode, buffer);
		/* A hook may be giving the entry to a new socket, so then it waits for a sweep. */
		if (socket->is_stale || !sock_inode(sk))
			bpf_map_delete_elem(&sockets, &sk);
		else
			socket->is_stale = true;
		return 0;
	}
	endpoint = socket->use == USE_IGNORED ? NULL : endpoints_at(socket->endpoint);
	if (!endpoint)
		return 0;
	socket_count_trouble(socket, sk, buffer);
	if (socket->closed_at) /* it is only half closed, and can still wait for an answer */
		socket->closed_at = boundary_time(state.boundary);
	if (socket->protocol == PROTOCOL_UNIX)
		turn_note_age(&socket->turns, boundary_time(state.boundary));
	if (socket->use == USE_LISTENER && socket->protocol == PROTOCOL_TCP) {
		u64 oldest = tcp_oldest_unaccepted(sk), depth = SOCK_FIELD(sk, sk_ack_backlog);
		struct jiffy_clock clock = jiffy_clock_at(bpf_jiffies64());

		count_open(&endpoint->gauges, depth,
			   oldest ? jiffy_time(&clock, tcp_received_at(oldest)) : 0);
		endpoint->gauges.backlog += depth;
		counter_raise(&endpoint->gauges.backlog_max, depth, true);
	} else if (socket->use == USE_LISTENER) {
		u64 depth = SOCK_FIELD(sk, sk_receive_queue.qlen);

		count_open(&endpoint->gauges, depth, 0);
		endpoint->gauges.backlog += depth;
		counter_raise(&endpoint->gauges.backlog_max, depth, true);
	} else if (socket->connecting | socket->turns.began) {
		count_open(&endpoint->gauges, 1, socket->connecting ?: socket->turns.began);
	} else if (socket->use == USE_SERVER && has_unread_request(socket, sk, &since)) {
		count_open(&endpoint->gauges, 1, since);
	}
	return 0;
}

static long sweep_entry(void *map, const u64 *sk, struct socket_state *socket, void *unused)
{
	sweep_socket(socket, *sk);
	return 0;
}

SEC("?raw_tp")
int sweep_sockets(const void *unused)
{
	bpf_for_each_map_elem(&sockets, sweep_entry, NULL, 0);
	return 0;
}

/*
 * The start of a turn that was open on a TCP connection before procstat saw it, or 0. The side that
 * had the last word has asked. If both spoke in the same jiffy, that cannot be told.
 */
__noinline u64 tcp_open_since(u64 sk, enum socket_use use)
{
	u32 received = tcp_received_at(sk), sent = TCP_FIELD(sk, lsndtime);
	struct jiffy_clock clock = jiffy_clock_at(bpf_jiffies64());
	s32 sent_later = (s32)(sent - received);

	if (SOCK_COMMON(sk, skc_state) != TCP_ESTABLISHED ||
	    TCP_FIELD(sk, rcv_nxt) != TCP_FIELD(sk, copied_seq))
		return 0;
	if (use == USE_CLIENT)
		return TCP_FIELD(sk, bytes_sent) &&
				       (sent_later > 0 || !TCP_FIELD(sk, data_segs_in)) ?
			       jiffy_time(&clock, sent) :
			       0;
	return TCP_FIELD(sk, data_segs_in) && (sent_later < 0 || !TCP_FIELD(sk, bytes_sent)) ?
		       jiffy_time(&clock, received) :
		       0;
}

/* The slot of the thread of process @tgid whose task is at @address, if there is one. */
static __always_inline int thread_at_address(u32 tgid, u64 address)
{
	const struct task_struct *task = (const struct task_struct *)address;
	u64 salt = config.threads && bpf_core_field_exists(task->stack_canary) ?
			   BPF_CORE_READ(task, stack_canary) :
			   0;

	return slot_find(TABLE_THREADS, key_of(tgid, address >> TASK_ADDRESS_SHIFT), salt);
}

/* Finds a thread that is asleep on the socket of a call that procstat did not see begin. */
__noinline int find_awaiting_thread(const struct socket_state *socket, u64 sk, u32 tgid)
{
	struct core_thread *thread;
	u64 task;

	if (!socket || !newest_waiter(socket->wait_queue, &task) || !task)
		return 0;
	thread = threads_at(thread_at_address(tgid, task));
	if (!thread) {
		task = polling_task(task);
		thread = threads_at(thread_at_address(tgid, task));
	}
	if (!thread || !thread_is_off_cpu(thread) || thread->sleep.kind & KIND_PEER)
		return 0;
	thread->awaited = sk;
	return judge_awaited(thread, task);
}

#define HOOK_DELAY_NS (250 * 1000 * 1000ULL) /* a thread can be preempted just before its hook */

u32 found_open_requests = 0; /* a scan has found a request that no hook saw begin */

/* A connection that has carried several messages and no answer leads to a sink, as for logs. */
static __always_inline bool tcp_is_one_way(u64 sk)
{
	return !TCP_FIELD(sk, data_segs_in) && TCP_FIELD(sk, data_segs_out) > 2;
}

/* A socket can lack an entry only because the hook for its first traffic has yet to run. */
static __always_inline bool tcp_awaits_hook(u64 sk)
{
	return READ_ONCE(state.boundary) &&
	       (u32)(bpf_jiffies64() - tcp_received_at(sk)) < HOOK_DELAY_NS / config.tick_ns;
}

/* Enters a member's socket that has had no traffic yet. An idle client's needs no entry. */
static __always_inline void adopt_socket(u64 sk, enum protocol protocol, int process,
					 const union comm *comm)
{
	/* This comes first, because a client looks accepted until it has sent its SYN. */
	u8 tcp_state = protocol == PROTOCOL_TCP ? SOCK_COMMON(sk, skc_state) : 0;
	bool connecting = tcp_state == TCP_SYN_SENT;
	enum socket_use use = connecting ? USE_CLIENT : socket_classify(sk, false);
	u64 since = protocol == PROTOCOL_TCP && use < USE_LISTENER ? tcp_open_since(sk, use) : 0;
	bool has_served = protocol == PROTOCOL_TCP && use == USE_SERVER &&
			  (since || TCP_FIELD(sk, bytes_sent));
	struct socket_state *socket;

	if (has_served && tcp_awaits_hook(sk))
		return;
	if (use == USE_IGNORED || (use == USE_CLIENT && !since && !connecting) ||
	    tcp_state == TCP_CLOSE)
		return;
	socket = socket_add(sk, use, comm) ? socket_at(sk) : NULL;
	if (tcp_state == TCP_LISTEN)
		watch_accept_queue(socket, sk);
	if (socket && has_served)
		socket->turns.flags |= TURN_EARLIER;
	if (socket && since)
		turn_ask(&socket->turns, since, since);
	if (since && use == USE_SERVER)
		WRITE_ONCE(found_open_requests, true);
	if (config.downstream && socket && use == USE_CLIENT && !tcp_is_one_way(sk))
		note_demand(socket->endpoint, process, DEMAND_OPEN_EARLIER);
	if (socket && connecting)
		socket->connecting = bpf_ktime_get_ns();
}

/* Whether clients can reach the socket: it listens, or is for datagrams from anyone. */
static __always_inline bool sock_takes_clients(u64 sk, enum protocol protocol)
{
	u8 tcp_state = SOCK_COMMON(sk, skc_state);

	return protocol == PROTOCOL_UDP ? tcp_state != TCP_ESTABLISHED && SOCK_COMMON(sk, skc_num) :
					  tcp_state == TCP_LISTEN;
}

#define MOST_SPINS (1 << 23) /* the most that bpf_loop() allows */

u32 jiffy_start_found = 0;

static long spin_until_tick(u32 unused, const u64 *before)
{
	return bpf_jiffies64() != *before;
}

/*
 * Spins, once in a run, until a jiffy begins. Sparse traffic would otherwise leave jiffy_lead too
 * high, and requests short by up to a jiffy more.
 */
static __always_inline void find_jiffy_start(void)
{
	u64 before;

	if (jiffy_start_found)
		return;
	jiffy_start_found = true;
	before = bpf_jiffies64();
	bpf_loop(MOST_SPINS, spin_until_tick, &before, 0);
	jiffy_clock_at(bpf_jiffies64());
}

ARRAY(listener_scratch, struct core_listener) /* has one element */

/*
 * Visits every descriptor in procstat's PID namespace. Enters members' sockets in the table, and
 * writes a struct core_listener for each socket that clients can reach.
 */
SEC("?iter/task_file")
int scan_sockets(const struct bpf_iter__task_file *context)
{
	const struct task_struct *task = context->task;
	const struct file *file = context->file;
	struct socket_state *socket;
	struct core_listener *listener;
	enum protocol protocol;
	union comm comm;
	bool member;
	int process;
	u64 sk;

	find_jiffy_start();
	if (!task || !file || (file->f_inode->i_mode & S_IFMT) != S_IFSOCK)
		return 0;
	sk = sock_or_subflow(sock_of_file((const struct file *)address_of(file)));
	protocol = sock_protocol(sk);
	if (protocol == PROTOCOL_NONE)
		return 0;
	comm = task_comm(task->group_leader);
	process = process_find(task);
	member = is_member(processes_at(process));
	if (member && protocol != PROTOCOL_UDP) {
		if (!socket_find(sk))
			adopt_socket(sk, protocol, process, &comm);
		socket = socket_find(sk);
		if (config.turn_spans && socket && !socket->process)
			socket->process = process_find(task) + 1;
		if (socket && socket->use == USE_CLIENT && socket->connecting | socket->turns.began)
			find_awaiting_thread(socket, sk, task->tgid);
	}
	listener = listener_scratch_at(0);
	if (!listener || !sock_takes_clients(sk, protocol))
		return 0;
	__builtin_memset(listener, 0, sizeof(*listener));
	listener->address.protocol = protocol;
	listener->who = identity_of(task);
	listener->comm = comm;
	listener->is_member = member;
	read_address(sk, false, &listener->address);
	listener->process_netns = task_netns(task->group_leader);
	listener->ipv6_only = sock_is_ipv6_only(sk);
	if (protocol == PROTOCOL_UNIX) {
		listener->binding = unix_address_of(sk);
		unix_read_name(listener->binding, &listener->name);
	}
	bpf_seq_write(context->meta->seq, listener, sizeof(*listener));
	return 0;
}
