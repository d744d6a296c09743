/* SPDX-License-Identifier: MIT */
/* The rule that finds the process that listens on an endpoint's address. It reads no file. */
#pragma once

#include <netinet/in.h>

#include "bpf/abi/sockets.h"
#include "util/vec.h"

struct listeners {
	struct vec all; /* of struct core_listener */
	/* Whether an interface in the network namespace @netns has the address @ip. */
	bool (*has_address)(void *context, u32 netns, const struct in6_addr *ip);
	void *context;
};

static inline const struct in6_addr *ip_of(const struct socket_address *address)
{
	return (const struct in6_addr *)address->ip;
}

bool address_is_wildcard(const struct socket_address *address);

/* An init holds the sockets of the services that it starts, and serves none of them. */
bool listener_is_init(const struct core_listener *listener);

/* Whether two descriptors are for one address, so that either's process may take a client. */
bool listeners_share_address(const struct core_listener *a, const struct core_listener *b);

/* The oldest process that listens on the address of @endpoint, or NULL if none is known to. */
const struct core_listener *listeners_match(const struct listeners *listeners,
					    const struct core_endpoint *endpoint);
