/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the socket hooks and the loader share. */
#pragma once

#include "account/endpoint.h"
#include "account/stall.h"
#include "account/turn.h"

#define MAX_SOCKETS 65536
#define UNIX_STAMPS 16384   /* see bpf/views/request_sends.bpf.h */
#define ENDPOINT_SLOTS 1024 /* after these come the overflow endpoints, one for each side */

#define MAX_DOWNSTREAM_DEPTH 4
#define DOWNSTREAM_DEPTH_TEXT "4"
#define MAX_CHOSEN_PEERS 8192

/* The evidence that a caller depends on a peer. Only a run with --downstream gathers it. */
enum demand {
	DEMAND_IN_REQUEST,   /* a call made for a request was answered, or waited for */
	DEMAND_WAITED,	     /* a thread that had no request to answer waited for a call */
	DEMAND_OPEN_EARLIER, /* a call was already open when its process joined */
	DEMANDS,
};

struct core_endpoint {
	struct socket_address address;
	union comm comm; /* of the caller, or of the latest process to accept a connection */
	struct unix_name name;
	u64 binding;		       /* that of its latest connection; see struct core_listener */
	struct endpoint_gauges gauges; /* the loader reads and zeroes them at each boundary */
	u16 side;
	u16 shard_mask; /* for a CPU's number, to choose its shard of the sums */
	u32 filled;
	u64 has_traffic;
	struct rhythm rhythm; /* of its replies */
	u32 demands[DEMANDS]; /* each has a bit for the depth of each caller */
};

enum socket_use {
	USE_SERVER = SIDE_SERVER,
	USE_CLIENT = SIDE_CLIENT,
	USE_LISTENER, /* this and the next have no turns */
	USE_IGNORED,
};

/* A member's socket. Its key is the address of its struct sock. Times are in ktime. */
struct socket_state {
	u64 inode; /* tells the socket from a later one at the same address; 0 once it is retired */
	struct turns turns;
	u32 endpoint;
	union {
		u32 sequence;  /* TCP's number for the latest byte that a hook has accounted for */
		u32 crowdings; /* of a listener: what watch_accept_queue() last saw */
	};
	u32 thread; /* the slot of the thread that opened the turn, while it has its budget */
	u8 use;
	u8 protocol;
	u8 shard_mask;
	u8 has_traffic;
	u64 wait_queue; /* the address of the list of its waiters */
	u64 connecting; /* since when, or 0 */
	u64 closed_at;	/* when TCP began to close, or 0 */
	u64 is_stale;	/* a sweep has found that its socket is gone */
	u32 counted;	/* the kernel's count of its retransmits, or of a listener's drops */
	u32 process;	/* with `config.turn_spans`: 1 + the slot of the one that opened the turn */
	/* What that thread has spent since it opened the turn. */
	u64 wait_ns;
	struct spent spent;
};

/* The argument of a kprobe that leads to the socket, as the probe's cookie says. */
enum socket_argument {
	ARGUMENT_SOCKET,
	ARGUMENT_SOCK,
	ARGUMENT_READ_STATE,
};

/* What scan_sockets() writes for each descriptor of a socket that clients can reach. */
struct core_listener {
	struct socket_address address;
	struct unix_name name;
	struct identity who;
	union comm comm;
	/* The address of a Unix listener's struct unix_address, which its connections share. */
	u64 binding;
	u32 process_netns; /* a process can hold a socket of another namespace */
	u16 ipv6_only;
	u16 is_member;
};
