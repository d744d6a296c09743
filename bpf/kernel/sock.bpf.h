/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the kernel's sockets. A socket is given here by its plain address, which may be stale, so
 * the reads go through bpf_probe_read_kernel(). Lockdown forbids that.
 */
#pragma once

#include "account/endpoint.h"
#include "bpf/kernel/vfs.bpf.h"

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_MPTCP 262
#define SOCK_BINDPORT_LOCK 8
#define MSG_ERRQUEUE 0x2000

enum {
	TCP_ESTABLISHED = 1,
	TCP_SYN_SENT = 2,
	TCP_SYN_RECV = 3,
	TCP_CLOSE = 7,
	TCP_CLOSE_WAIT = 8,
	TCP_LISTEN = 10,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	atomic_t refs;
} refcount_t;

struct list_head {
	struct list_head *next;
};

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	void *private;
	struct list_head entry;
};

struct poll_wqueues {
	struct task_struct *polling_task;
};

struct ns_common {
	unsigned int inum;
};

struct net {
	struct ns_common ns;
};

struct nsproxy {
	struct net *net_ns;
};

struct task_struct___networked {
	struct nsproxy *nsproxy;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct in6_addr {
	union {
		u8 u6_addr8[16];
	} in6_u;
};

struct sock_common {
	u32 skc_daddr;
	u32 skc_rcv_saddr;
	u16 skc_dport;
	u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	unsigned char skc_ipv6only : 1;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr;
	struct in6_addr skc_v6_rcv_saddr;
};

struct sk_buff_head {
	u32 qlen;
};

struct sock {
	struct sock_common __sk_common;
	atomic_t sk_drops;
	struct sk_buff_head sk_receive_queue;
	refcount_t sk_wmem_alloc;
	u16 sk_protocol;
	u16 sk_type;
	u8 sk_userlocks : 4;
	u32 sk_ack_backlog;
	u32 sk_max_ack_backlog;
	struct socket *sk_socket;
	unsigned long sk_ino;
};

struct request_sock {
	struct sock *sk;
};

struct request_sock_queue {
	struct request_sock *rskq_accept_head;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	struct {
		u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	u32 write_seq;
	u32 snd_nxt;
	u32 snd_una;
	u32 copied_seq;
	u32 rcv_nxt;
	u32 lsndtime;
	u32 total_retrans;
	u32 data_segs_in;
	u32 data_segs_out;
	u64 bytes_acked;
	u64 bytes_sent;
	u64 bytes_retrans;
	u64 first_tx_mstamp;
};

struct mptcp_sock {
	struct sock *first;
};

struct sockaddr_un {
	char sun_path[UNIX_PATH_SIZE];
};

struct unix_address {
	refcount_t refcnt;
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct unix_stream_read_state {
	struct socket *socket;
};

struct socket_wq {
	struct wait_queue_head wait;
};

struct socket {
	struct file *file;
	struct sock *sk;
	struct socket_wq wq;
};

struct socket_alloc {
	struct socket socket;
	struct inode vfs_inode;
};

struct trace_event_raw_sock_msg_length {
	void *sk;
	int ret;
	int flags;
};

struct trace_event_raw_inet_sock_set_state {
	const void *skaddr;
	int oldstate;
	int newstate;
};

#pragma clang attribute pop

/* @address is evaluated first, or libbpf would look for its own fields in the kernel's types. */
#define FIELD_AT(type, address, field)                                       \
	({                                                                   \
		const struct type *object_ = (const struct type *)(address); \
		BPF_CORE_READ(object_, field);                               \
	})
#define SOCK_FIELD(sk, field) FIELD_AT(sock, sk, field)
#define SOCK_COMMON(sk, field) FIELD_AT(sock_common, sk, field)
#define TCP_FIELD(sk, field) FIELD_AT(tcp_sock, sk, field)
#define UNIX_FIELD(sk, field) ((u64)FIELD_AT(unix_sock, sk, field))

/* The socket's inode number, or 0 before it is accepted and after it is closed. */
static __always_inline u64 sock_inode(u64 sk)
{
	const struct socket_alloc *whole;

	if (bpf_core_field_exists(struct sock, sk_ino))
		return SOCK_FIELD(sk, sk_ino);
	whole = (const struct socket_alloc *)SOCK_FIELD(sk, sk_socket);
	return whole ? BPF_CORE_READ(whole, vfs_inode.i_ino) : 0;
}

/* The kernel's own sockets, such as NFS's, have no file. */
static __always_inline bool sock_is_kernels(u64 sk)
{
	return !BPF_CORE_READ((const struct sock *)sk, sk_socket, file);
}

static __always_inline u32 sock_netns(u64 sk)
{
	const struct sock_common *common = (const struct sock_common *)sk;

	return bpf_core_field_exists(common->skc_net.net) ?
		       BPF_CORE_READ(common, skc_net.net, ns.inum) :
		       0;
}

static __always_inline u32 task_netns(const struct task_struct *task)
{
	return bpf_core_field_exists(struct net, ns) ?
		       BPF_CORE_READ((const struct task_struct___networked *)task, nsproxy, net_ns,
				     ns.inum) :
		       0;
}

static __always_inline bool sock_is_ipv6_only(u64 sk)
{
	const struct sock_common *common = (const struct sock_common *)sk;

	return BPF_CORE_READ_BITFIELD_PROBED(common, skc_ipv6only);
}

static __always_inline bool sock_is_unix(u64 sk)
{
	return SOCK_COMMON(sk, skc_family) == AF_UNIX && bpf_core_type_exists(struct unix_sock);
}

static __always_inline enum protocol sock_protocol(u64 sk)
{
	u16 family = SOCK_COMMON(sk, skc_family), type = SOCK_FIELD(sk, sk_type);
	u16 protocol = SOCK_FIELD(sk, sk_protocol);

	if (family == AF_UNIX)
		return type == SOCK_STREAM && bpf_core_type_exists(struct unix_sock) ?
			       PROTOCOL_UNIX :
			       PROTOCOL_NONE;
	if (family != AF_INET && family != AF_INET6)
		return PROTOCOL_NONE;
	if (type == SOCK_STREAM && protocol == IPPROTO_TCP)
		return PROTOCOL_TCP;
	return type == SOCK_DGRAM && protocol == IPPROTO_UDP ? PROTOCOL_UDP : PROTOCOL_NONE;
}

/* The address of a Unix socket's struct unix_address, and of its peer's sock. Either may be 0. */

static __always_inline u64 unix_address_of(u64 sk)
{
	return bpf_core_type_exists(struct unix_sock) ? UNIX_FIELD(sk, addr) : 0;
}

static __always_inline u64 unix_peer_of(u64 sk)
{
	return bpf_core_type_exists(struct unix_sock) ? UNIX_FIELD(sk, peer) : 0;
}

/* An accepted Unix socket shares its listener's address. A client's own address has one user. */
static __always_inline bool unix_was_accepted(u64 sk)
{
	const struct unix_address *own = (const struct unix_address *)unix_address_of(sk);

	return own &&
	       (!unix_address_of(unix_peer_of(sk)) || BPF_CORE_READ(own, refcnt.refs.counter) > 1);
}

/*
 * An accepted TCP socket inherits its listener's backlog, but listen() can be given 0. Then the
 * bytes tell: the acknowledged ones include the SYN only on the side that connected.
 */
static __always_inline bool tcp_was_accepted(u64 sk)
{
	u32 in_flight;

	if (SOCK_FIELD(sk, sk_max_ack_backlog))
		return true;
	in_flight = TCP_FIELD(sk, snd_nxt) - TCP_FIELD(sk, snd_una);
	return TCP_FIELD(sk, bytes_acked) + in_flight ==
	       TCP_FIELD(sk, bytes_sent) - TCP_FIELD(sk, bytes_retrans);
}

static __always_inline bool tcp_can_send(u64 sk)
{
	u8 tcp_state = SOCK_COMMON(sk, skc_state);

	return tcp_state == TCP_ESTABLISHED || tcp_state == TCP_CLOSE_WAIT;
}

/* Go listens with MPTCP by default, and its plain clients come through the first subflow. */
static __always_inline u64 sock_or_subflow(u64 sk)
{
	return bpf_core_type_exists(struct mptcp_sock) &&
			       SOCK_FIELD(sk, sk_protocol) == IPPROTO_MPTCP ?
		       (u64)FIELD_AT(mptcp_sock, sk, first) :
		       sk;
}

/* The jiffy in which the latest data arrived, or else in which the connection was made. */
static __always_inline u32 tcp_received_at(u64 sk)
{
	return BPF_CORE_READ((const struct inet_connection_sock *)sk, icsk_ack.lrcvtime);
}

/* What every send and receive needs. All but the inode are TCP's, and mean nothing otherwise. */
struct sock_reading {
	u64 inode;
	/* When the first packet in flight was sent, or else the latest that was acknowledged. */
	u64 departed_us;
	u32 written;  /* the sequence number after the last byte that TCP has been given */
	u32 received; /* see tcp_received_at() */
};

static __always_inline void sock_read(u64 sk, struct sock_reading *reading)
{
	reading->inode = sock_inode(sk);
	reading->departed_us = TCP_FIELD(sk, first_tx_mstamp);
	reading->written = TCP_FIELD(sk, write_seq);
	reading->received = tcp_received_at(sk);
}

/* The same from a pointer that the verifier trusts, which takes a fraction of the time. */
static __always_inline void sock_read_typed(struct sock *sk, struct sock_reading *reading)
{
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);

	reading->inode = bpf_core_field_exists(sk->sk_ino) ? sk->sk_ino :
							     sk->sk_socket->file->f_inode->i_ino;
	if (!tcp)
		return;
	reading->departed_us = tcp->first_tx_mstamp;
	reading->written = tcp->write_seq;
	reading->received = tcp->inet_conn.icsk_ack.lrcvtime;
}

/* The connection at the head of a TCP listener's accept queue, or 0. */
static __always_inline u64 tcp_oldest_unaccepted(u64 sk)
{
	return (u64)BPF_CORE_READ((const struct inet_connection_sock *)sk,
				  icsk_accept_queue.rskq_accept_head, sk);
}

static __always_inline bool sock_is_bound_by_port(u64 sk)
{
	const struct sock *sock = (const struct sock *)sk;

	return BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & SOCK_BINDPORT_LOCK;
}

static __always_inline void address_set_ipv4(struct socket_address *address, u32 ip)
{
	address->ip[0] = 0;
	address->ip[1] = (u64)ip << 32 | 0xffff0000;
}

/* Fills the IP address and the port of a TCP or UDP socket's own end, or of its @remote one. */
static __always_inline void sock_read_ip(u64 sk, bool remote, struct socket_address *address)
{
	const struct sock_common *common = (const struct sock_common *)sk;

	address->port = remote ? __builtin_bswap16(BPF_CORE_READ(common, skc_dport)) :
				 BPF_CORE_READ(common, skc_num);
	if (BPF_CORE_READ(common, skc_family) == AF_INET)
		address_set_ipv4(address, remote ? BPF_CORE_READ(common, skc_daddr) :
						   BPF_CORE_READ(common, skc_rcv_saddr));
	else if (bpf_core_field_exists(common->skc_v6_daddr) && remote)
		bpf_core_read(address->ip, sizeof(address->ip), &common->skc_v6_daddr);
	else if (bpf_core_field_exists(common->skc_v6_daddr))
		bpf_core_read(address->ip, sizeof(address->ip), &common->skc_v6_rcv_saddr);
}

/* Fills @name, which is zeros, from a unix_address_of(). */
static __always_inline void unix_read_name(u64 from, struct unix_name *name)
{
	const struct unix_address *address = (const struct unix_address *)from;
	u64 size;

	if (!bpf_core_type_exists(struct unix_sock))
		return;
	size = BPF_CORE_READ(address, len) - sizeof(short);
	barrier_var(size);
	if (size <= UNIX_PATH_SIZE &&
	    !bpf_probe_read_kernel(name->bytes, size,
				   (const char *)from +
					   bpf_core_field_offset(struct unix_address, name) +
					   sizeof(short)))
		name->size = size;
}

static __always_inline u64 sock_wait_queue(u64 sk)
{
	return (u64)SOCK_FIELD(sk, sk_socket) + bpf_core_field_offset(struct socket, wq.wait.head);
}

/*
 * The newest entry in a sock_wait_queue(), as the address of the task that waits in a read or a
 * connect, or of the struct poll_wqueues of one that waits in poll() or select(). An entry of
 * epoll's gives 0. Returns false if the queue is empty.
 */
static __always_inline bool newest_waiter(u64 queue, u64 *waiter)
{
	u64 first = (u64)BPF_CORE_READ((const struct list_head *)queue, next);
	const struct wait_queue_entry *entry =
		(const struct wait_queue_entry *)(first - bpf_core_field_offset(
								  struct wait_queue_entry, entry));

	if (!first || first == queue)
		return false;
	*waiter = (u64)BPF_CORE_READ(entry, private);
	return true;
}

static __always_inline u64 polling_task(u64 waiter)
{
	return (u64)BPF_CORE_READ((const struct poll_wqueues *)waiter, polling_task);
}
