// SPDX-License-Identifier: MIT
#include "bpf/host/request_scan.h"

#include <unistd.h>

#include "target/interfaces.h"

struct namespace
{
	u32 pid; /* of a process in it */
	bool listed;
	struct map addresses;
};

static u64 port_or_path(const struct socket_address *address)
{
	return address->protocol == PROTOCOL_UNIX ? address->ip[0] : address->port;
}

int socket_scan_want(struct socket_scan *scan, const struct socket_address *address)
{
	return map_put(&scan->wanted, address->protocol, port_or_path(address), scan);
}

static bool has_address(void *context, u32 netns, const struct in6_addr *ip)
{
	struct socket_scan *scan = context;
	struct namespace *namespace = map_get(&scan->namespaces, netns, 0);
	u64 halves[2];

	if (!namespace)
		return false;
	if (!namespace->listed && !scan->failure)
		scan->failure =
			interfaces_list(scan->proc, (int)namespace->pid, &namespace->addresses);
	namespace->listed = true;
	memcpy(halves, ip, sizeof(halves));
	return map_get(&namespace->addresses, halves[0], halves[1]);
}

static int take_listener(void *context, const void *entry)
{
	const struct core_listener *listener = entry;
	const struct socket_address *address = &listener->address;
	struct socket_scan *scan = context;
	struct namespace *namespace = map_find_or_add(&scan->namespaces, listener->process_netns, 0,
						      NULL, sizeof(*namespace));

	if (!namespace)
		return -ENOMEM;
	if (!namespace->pid)
	namespace->pid = listener->who.pid;
	if (!map_get(&scan->wanted, address->protocol, port_or_path(address)) ||
	    listener->who.pid == (u32)getpid())
		return 0;
	return vec_push_copy(&scan->listeners.all, listener, sizeof(*listener));
}

int socket_scan_run(struct socket_scan *scan, const struct core *core)
{
	scan->listeners.has_address = has_address;
	scan->listeners.context = scan;
	return core_list(core->object->links.scan_sockets, sizeof(struct core_listener),
			 take_listener, scan);
}

static void namespace_free(void *namespace)
{
	map_clear(&((struct namespace *)namespace)->addresses, NULL);
	free(namespace);
}

void socket_scan_release(struct socket_scan *scan)
{
	vec_clear(&scan->listeners.all, free);
	map_clear(&scan->wanted, NULL);
	map_clear(&scan->namespaces, namespace_free);
}
