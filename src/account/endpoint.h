/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * An endpoint is what a row of requests or of calls is about: an address that the target serves,
 * or a peer's address together with the name of the process that calls it.
 */
#pragma once

#include "account/latency.h"

/* Further endpoints of a side share its overflow row. */
#define MAX_SERVED_ADDRESSES 128
#define MAX_PEERS 256

#define UNIX_PATH_SIZE 108

enum socket_side {
	SIDE_SERVER, /* the target accepted the connection */
	SIDE_CLIENT,
	SOCKET_SIDES,
};

enum protocol {
	PROTOCOL_NONE,
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX,
};

/* All zeros but for the protocol and the namespace is an address that could not be read. */
struct socket_address {
	u64 ip[2]; /* in network order, and IPv4 as ::ffff:a.b.c.d; for a path, its hash */
	u32 netns; /* the inode number of the socket's network namespace */
	u16 port;
	u16 protocol;
};

/* A Unix socket's name. An abstract one begins with a zero byte, and may hold more of them. */
struct unix_name {
	u32 size;
	char bytes[UNIX_PATH_SIZE];
};

/* The outcome in an endpoint's subject. */
enum endpoint_figures {
	ENDPOINT_LENGTHS, /* a distribution; see turn_sample() */
	ENDPOINT_SUMS,	  /* those below */
	ENDPOINT_BUDGETS, /* a struct span_sums, of the requests that one thread served alone */
};

enum endpoint_sum {
	ENDPOINT_TRANSFER_NS,
	ENDPOINT_CONNECTIONS,
	ENDPOINT_CONNECT_NS,
	ENDPOINT_UNANSWERED,
	ENDPOINT_UNANSWERED_NS,
	ENDPOINT_RETRANSMITS,
	ENDPOINT_DROPPED,
	ENDPOINT_WAITED_NS,	/* threads' sleep while they waited for the peer */
	ENDPOINT_IN_REQUEST_NS, /* the part of that in which the thread was serving a request */
};

BPF_HOST_INLINE u64 endpoint_subject(enum socket_side side, u32 slot, enum endpoint_figures figures)
{
	return subject_of(SUBJECT_REQUEST + side, slot, figures);
}

/* How things stand at an endpoint. */
struct endpoint_gauges {
	u64 open;
	u64 open_max_ns;
	u64 backlog; /* the accept queue's depth */
	u64 backlog_max;
	u64 transfer_max_ns; /* of one answer, so far */
};
