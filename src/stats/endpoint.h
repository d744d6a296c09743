/* SPDX-License-Identifier: MIT */
/* An endpoint in the ledger; see account/endpoint.h. Its figures are under its subjects. */
#pragma once

#include "account/endpoint.h"

/* Room for a Unix socket's name, or for [IPv6]:port. */
#define ADDRESS_SIZE (UNIX_PATH_SIZE + 1)

#define OTHER_ADDRESSES "(other)"
#define UNKNOWN_ADDRESS "(unknown)"

/* The process that listens on an address of this machine. */
struct listener {
	u32 pid; /* 0 if no such process is known */
	union comm comm;
	char address[ADDRESS_SIZE]; /* as it is bound, which can be a wildcard; "" if not known */
};

/* Several endpoints can have the same names, and are then one row. */
struct endpoint {
	enum socket_side side;
	u32 slot;
	enum protocol protocol; /* PROTOCOL_NONE for the overflow row */
	u32 netns;
	char address[ADDRESS_SIZE];
	union comm comm; /* of the caller, or of the server */
	struct listener listener;
	struct endpoint_gauges gauges; /* at the latest boundary, and of its interval */
	u64 backlog_most;	       /* these two are of the whole run */
	u64 transfer_most_ns;
	struct group *group; /* of the server, if the run has groups and it is known */
	u64 placed_as;	     /* a digest of what that was chosen by */
	bool was_open;	     /* something was open at the boundary before */
};

/* A server's row is for the address that it listens on, which a wildcard makes of several. */
static inline const char *endpoint_row_address(const struct endpoint *endpoint)
{
	return endpoint->side == SIDE_SERVER && *endpoint->listener.address ?
		       endpoint->listener.address :
		       endpoint->address;
}

static inline const char *protocol_name(enum protocol protocol)
{
	static const char *const names[] = {
		[PROTOCOL_TCP] = "tcp", [PROTOCOL_UDP] = "udp", [PROTOCOL_UNIX] = "unix"
	};

	return names[protocol];
}
