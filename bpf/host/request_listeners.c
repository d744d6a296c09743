// SPDX-License-Identifier: MIT
#include "bpf/host/request_listeners.h"

/* How well a listener's address fits a destination. The kernel prefers them in the same order. */
enum fit {
	FIT_NONE,
	FIT_DUAL_STACK,
	FIT_WILDCARD,
	FIT_EXACT,
};

bool address_is_wildcard(const struct socket_address *address)
{
	const struct in6_addr *ip = ip_of(address);

	return address->protocol != PROTOCOL_UNIX &&
	       (IN6_IS_ADDR_UNSPECIFIED(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && !ip->s6_addr32[3]));
}

/* The kernel sends to the loopback interface what is addressed to a wildcard. */
static bool is_loopback(const struct socket_address *address)
{
	const struct in6_addr *ip = ip_of(address);

	return address_is_wildcard(address) || IN6_IS_ADDR_LOOPBACK(ip) ||
	       (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

bool listener_is_init(const struct core_listener *listener)
{
	return listener->who.pid == 1 || !strcmp(listener->comm.text, "systemd");
}

bool listeners_share_address(const struct core_listener *a, const struct core_listener *b)
{
	return !memcmp(&a->address, &b->address, sizeof(a->address)) && a->binding == b->binding;
}

static enum fit fit_of(const struct core_listener *listener, const struct core_endpoint *endpoint)
{
	const struct socket_address *bound = &listener->address, *wanted = &endpoint->address;
	bool exact = IN6_ARE_ADDR_EQUAL(ip_of(bound), ip_of(wanted));
	bool wants_ipv4 = IN6_IS_ADDR_V4MAPPED(ip_of(wanted));

	if (bound->protocol != wanted->protocol || bound->port != wanted->port)
		return FIT_NONE;
	/* One path can name several sockets, in different mount namespaces or directories. */
	if (wanted->protocol == PROTOCOL_UNIX)
		return exact && listener->binding == endpoint->binding ? FIT_EXACT : FIT_NONE;
	if (exact)
		return FIT_EXACT;
	if (!address_is_wildcard(bound))
		return FIT_NONE;
	if (IN6_IS_ADDR_V4MAPPED(ip_of(bound)) == wants_ipv4)
		return FIT_WILDCARD;
	return wants_ipv4 && !listener->ipv6_only ? FIT_DUAL_STACK : FIT_NONE;
}

/* Finds the namespace in which an IP endpoint's traffic arrives. False if none or several can. */
static bool find_namespace(const struct listeners *listeners, const struct core_endpoint *endpoint,
			   u32 *netns)
{
	const struct socket_address *wanted = &endpoint->address;
	const struct core_listener *listener;
	bool found = false;

	*netns = wanted->netns;
	if (endpoint->side == SIDE_SERVER || is_loopback(wanted))
		return true;
	vec_for_each(listener, &listeners->all) {
		u32 other = listener->address.netns;

		if (!fit_of(listener, endpoint) || (found && other == *netns))
			continue;
		if (listeners->has_address(listeners->context, wanted->netns, ip_of(wanted)))
			return true;
		/* Even an exact address must be checked: IP_FREEBIND can bind a remote one. */
		if (!listeners->has_address(listeners->context, other, ip_of(wanted)))
			continue;
		if (found)
			return false;
		found = true;
		*netns = other;
	}
	return found;
}

static bool is_better_holder(const struct core_listener *a, const struct core_listener *b)
{
	if (listener_is_init(a) != listener_is_init(b))
		return listener_is_init(b);
	return a->who.birth < b->who.birth;
}

const struct core_listener *listeners_match(const struct listeners *listeners,
					    const struct core_endpoint *endpoint)
{
	bool is_unix = endpoint->address.protocol == PROTOCOL_UNIX;
	const struct core_listener *listener, *best = NULL;
	enum fit best_fit = FIT_NONE;
	u32 netns = 0;

	if (!is_unix && !find_namespace(listeners, endpoint, &netns))
		return NULL;
	vec_for_each(listener, &listeners->all) {
		enum fit fit = is_unix || listener->address.netns == netns ?
				       fit_of(listener, endpoint) :
				       FIT_NONE;

		if (fit > best_fit ||
		    (best && fit == best_fit && is_better_holder(listener, best))) {
			best = listener;
			best_fit = fit;
		}
	}
	return best;
}
