/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How a socket enters the table, gets its endpoint, and is retired. */
#pragma once

#include "bpf/kernel/sockets.bpf.h"

/* The first endpoints of a side are the likeliest to be busy, so their sums have many shards. */
#define SHARDED_ENDPOINTS 8
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL
#define PORT_SLOTS 1024

u32 endpoint_counts[SOCKET_SIDES] = {};
u32 crowdings[PORT_SLOTS] = {}; /* how often an accept queue was seen half full, by hashed port */
u32 serves_unix_sockets = 0;
s64 jiffy_lead = 0; /* the least that ktime has been seen to be ahead of the jiffies */

/* Call this after reading @jiffies, so that a tick between the two cannot make the lead too low. */
static __always_inline struct jiffy_clock jiffy_clock_at(u64 jiffies)
{
	u64 now = bpf_ktime_get_ns();
	s64 lead = (s64)(now - jiffies * config.tick_ns), least = READ_ONCE(jiffy_lead);

	if (unlikely(!least || lead < least))
		WRITE_ONCE(jiffy_lead, least = lead);
	return (struct jiffy_clock){ now, jiffies, config.tick_ns,
				     min_u64(lead - least, config.tick_ns) };
}

__noinline int endpoint_add(const struct socket_state *socket, u64 buffer, enum endpoint_sum sum,
			    u64 amount)
{
	if (socket && amount)
		endpoint_sum_add(endpoint_sums_slot(socket, ENDPOINT_SUMS), buffer, sum, amount);
	return 0;
}

static __always_inline u64 hash_more(u64 hash, u64 word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 32;
}

__noinline u64 unix_name_hash(u64 address)
{
	union {
		struct unix_name name;
		u64 words[sizeof(struct unix_name) / sizeof(u64)];
	} copy = { .words = { 0 } };
	u64 hash = 0;

	unix_read_name(address, &copy.name);
#pragma unroll
	for (u32 i = 0; i < sizeof(copy) / sizeof(u64); i++)
		hash = hash_more(hash, copy.words[i]);
	return hash;
}

/* Reads where the current task's sendto(), sendmsg() or sendmmsg() was told to send. */
static __always_inline void read_destination(struct socket_address *address)
{
	struct {
		u16 family, port;
		u32 ipv4;
		u64 ipv6[2];
	} to = { 0 };
	struct task_struct *task = current_task();
	const struct pt_regs *regs = task_regs(task);
	long number = abi_is_32_bit(syscall_abi(task)) ? -1 : syscall_number(regs);
	u64 second = regs->SECOND_ARG_REGISTER, name = regs->FIFTH_ARG_REGISTER;

	if (number == CALL_SENDMSG || number == CALL_SENDMMSG)
		bpf_probe_read_user(&name, sizeof(name), (const void *)second);
	else if (number != CALL_SENDTO)
		return;
	bpf_probe_read_user(&to, sizeof(u64), (const void *)name);
	if (to.family != AF_INET && to.family != AF_INET6)
		return;
	address->port = __builtin_bswap16(to.port);
	if (to.family == AF_INET)
		address_set_ipv4(address, to.ipv4);
	else
		bpf_probe_read_user(address->ip, sizeof(address->ip),
				    (const char *)name + offsetof(typeof(to), ipv6));
}

/* Fills @address, which has its protocol, with the socket's own address or its @remote one. */
__noinline int read_address(u64 sk, u32 remote, struct socket_address *address)
{
	if (!address)
		return 0;
	address->netns = sock_netns(sk);
	if (address->protocol == PROTOCOL_UNIX)
		address->ip[0] = unix_name_hash(unix_address_of(remote ? unix_peer_of(sk) : sk));
	else
		sock_read_ip(sk, remote, address);
	return 0;
}

/* Sets the endpoint of a socket that has its use. @comm names the process that uses it. */
__noinline int socket_find_endpoint(struct socket_state *socket, u64 sk,
				    const struct socket_address *address, const union comm *comm)
{
	struct core_endpoint *endpoint;
	enum socket_side side;
	u64 key;
	int slot;

	if (!socket || !address || !comm)
		return 0;
	side = socket->use == USE_CLIENT;
	key = hash_more(hash_more(hash_more(side, address->ip[0]), address->ip[1]),
			(u64)address->netns << 32 | address->port << 16 | address->protocol);
	if (side == SIDE_CLIENT)
		key = hash_more(hash_more(key, comm->words[0]), comm->words[1]);
	slot = table_search(
		TABLE_ENDPOINTS, key | 1, 0,
		endpoint_counts[masked_index(side, SOCKET_SIDES)] <
				(side == SIDE_CLIENT ? MAX_PEERS : MAX_SERVED_ADDRESSES) ?
			SEARCH_ADD :
			SEARCH_UNTIL_FREE);
	if (slot < 0) {
		lose(view_loss(VIEW_PEER));
		slot = ENDPOINT_SLOTS + side;
	}
	socket->endpoint = slot & ~SLOT_ADDED;
	endpoint = endpoints_at(socket->endpoint);
	if (!endpoint)
		return 0;
	if (slot & SLOT_ADDED ||
	    (socket->use == USE_SERVER && endpoint->comm.words[0] != comm->words[0]))
		endpoint->comm = *comm;
	if (address->protocol == PROTOCOL_UNIX)
		endpoint->binding = unix_address_of(side == SIDE_CLIENT ? unix_peer_of(sk) : sk);
	if (slot & SLOT_ADDED) {
		u32 earlier =
			__sync_fetch_and_add(&endpoint_counts[masked_index(side, SOCKET_SIDES)], 1);

		endpoint->address = *address;
		endpoint->side = side;
		endpoint->shard_mask = earlier < SHARDED_ENDPOINTS ? SUM_SHARDS - 1 : 0;
		if (address->protocol == PROTOCOL_UNIX)
			unix_read_name(endpoint->binding, &endpoint->name);
		if (address->protocol == PROTOCOL_UNIX && side == SIDE_SERVER)
			WRITE_ONCE(serves_unix_sockets, true);
		__sync_lock_test_and_set(&endpoint->filled, true);
		wake_loader(CORE_ENDPOINT_ADDED);
	}
	socket->shard_mask = endpoint->shard_mask;
	return 0;
}

static __always_inline u32 *crowdings_of(u64 sk)
{
	u64 port = (u64)sock_netns(sk) << 16 | SOCK_COMMON(sk, skc_num);

	return &crowdings[masked_index(hash_more(0, port), PORT_SLOTS)];
}

/*
 * @sk is a listener, or a new connection, which is a copy of its listener. Connections that are
 * made on several CPUs at once copy the same depth, so a queue can fill and none show it full.
 */
__noinline int note_accept_queue(u64 sk)
{
	if (SOCK_FIELD(sk, sk_ack_backlog) >= SOCK_FIELD(sk, sk_max_ack_backlog) / 2)
		++*crowdings_of(sk);
	return 0;
}

/*
 * Begins a new period for a TCP listener. Returns whether its accept queue was half full at any
 * time in the period that has now ended.
 */
__noinline int watch_accept_queue(struct socket_state *socket, u64 sk)
{
	u32 seen = READ_ONCE(*crowdings_of(sk)), earlier;

	if (!socket)
		return false;
	earlier = socket->crowdings;
	socket->crowdings = seen;
	note_accept_queue(sk);
	return seen != earlier;
}

/*
 * Returns a TCP client's new retransmits, or a listener's new drops. The kernel's count of drops
 * also has every stray RST, such as a client sends for each segment in flight when it closes early.
 * So drops count only if the accept queue may have been full.
 */
__noinline u32 socket_take_trouble(struct socket_state *socket, u64 sk)
{
	u32 total, counted;
	bool listens, counts;

	if (!socket || socket->protocol != PROTOCOL_TCP || socket->use == USE_SERVER)
		return 0;
	listens = socket->use == USE_LISTENER;
	total = listens ? SOCK_FIELD(sk, sk_drops.counter) : TCP_FIELD(sk, total_retrans);
	counts = !listens || watch_accept_queue(socket, sk);
	counted = READ_ONCE(socket->counted);
	if ((s32)(total - counted) <= 0 ||
	    __sync_val_compare_and_swap(&socket->counted, counted, total) != counted)
		return 0;
	return counts ? total - counted : 0;
}

static __always_inline void socket_count_trouble(struct socket_state *socket, u64 sk, u64 buffer)
{
	endpoint_add(socket, buffer,
		     socket->use == USE_LISTENER ? ENDPOINT_DROPPED : ENDPOINT_RETRANSMITS,
		     socket_take_trouble(socket, sk));
}

/* Ends the account of a socket that had @inode and is gone. A hook and a sweep can both try. */
static __always_inline void socket_retire(struct socket_state *socket, u64 inode, u64 buffer)
{
	if (!inode || __sync_val_compare_and_swap(&socket->inode, inode, 0) != inode ||
	    !turn_went_unanswered(&socket->turns, sat_sub(socket->closed_at, socket->turns.latest)))
		return;
	endpoint_add(socket, buffer, ENDPOINT_UNANSWERED, 1);
	endpoint_add(socket, buffer, ENDPOINT_UNANSWERED_NS,
		     sat_sub(socket->closed_at, socket->turns.began));
}

/* A datagram socket that has its own port, or that receives before it has sent, is a server's. */
static __always_inline enum socket_use socket_use_of(u64 sk, enum protocol protocol, bool sending)
{
	u8 tcp_state = SOCK_COMMON(sk, skc_state);

	if (protocol == PROTOCOL_NONE || sock_is_kernels(sk))
		return USE_IGNORED;
	if (protocol == PROTOCOL_UDP)
		return tcp_state == TCP_ESTABLISHED || (sending && !sock_is_bound_by_port(sk)) ?
			       USE_CLIENT :
			       USE_IGNORED;
	if (tcp_state == TCP_LISTEN)
		return USE_LISTENER;
	if (protocol == PROTOCOL_TCP)
		return tcp_was_accepted(sk) ? USE_SERVER : USE_CLIENT;
	if (unix_was_accepted(sk))
		return USE_SERVER;
	/* A socket pair has no address at either end, and is used as a pipe is. */
	return unix_address_of(unix_peer_of(sk)) ? USE_CLIENT : USE_IGNORED;
}

__noinline int socket_classify(u64 sk, u32 sending)
{
	return socket_use_of(sk, sock_protocol(sk), sending);
}

/*
 * Makes the entry for a socket that has none yet, in place of any that an earlier socket left.
 * @comm names the member that has the socket. Returns false after counting a loss.
 */
__noinline int socket_add(u64 sk, enum socket_use use, const union comm *comm)
{
	static const struct socket_state blank;
	struct socket_address address = { .protocol = sock_protocol(sk) };
	struct socket_state *socket = socket_at(sk);

	/* A scan and a hook can both have found no entry. */
	if (socket && socket->use == use && socket->inode == sock_inode(sk))
		return true;
	if (socket) {
		socket_retire(socket, socket->inode, open_buffer());
		__builtin_memset(socket, 0, sizeof(*socket));
	} else {
		bpf_map_update_elem(&sockets, &sk, &blank, BPF_NOEXIST);
		socket = socket_at(sk);
	}
	if (!socket) {
		lose(view_loss(VIEW_REQUEST));
		return false;
	}
	socket->use = address.protocol == PROTOCOL_NONE ? USE_IGNORED : use;
	socket->protocol = address.protocol;
	socket->thread = SLOT_MISSING;
	socket->wait_queue = sock_wait_queue(sk);
	if (address.protocol == PROTOCOL_TCP) {
		if (TCP_FIELD(sk, bytes_sent) && TCP_FIELD(sk, data_segs_in))
			socket->turns.flags = TURN_ANSWERED;
		socket->sequence = config.socket_kprobes ? TCP_FIELD(sk, copied_seq) - 1 :
							   TCP_FIELD(sk, write_seq);
		socket->counted = use == USE_LISTENER ? SOCK_FIELD(sk, sk_drops.counter) :
							TCP_FIELD(sk, total_retrans);
	}
	/* A datagram's endpoint is found at each send. */
	if (address.protocol == PROTOCOL_UDP) {
		socket->turns.flags = TURN_DATAGRAMS;
		socket->endpoint = ENDPOINT_SLOTS + SIDE_CLIENT;
	} else if (socket->use != USE_IGNORED) {
		read_address(sk, use == USE_CLIENT, &address);
		socket_find_endpoint(socket, sk, &address, comm);
	}
	WRITE_ONCE(socket->inode, sock_inode(sk));
	return true;
}

/* The entry of the socket that is at @sk now, or NULL. */
static __always_inline struct socket_state *socket_find(u64 sk)
{
	struct socket_state *socket = socket_at(sk);

	return socket && socket->inode && socket->inode == sock_inode(sk) ? socket : NULL;
}
