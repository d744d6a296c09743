// SPDX-License-Identifier: MIT
#include "bpf/host/request_endpoints.h"

#include <arpa/inet.h>

#define ALL_SLOTS (ENDPOINT_SLOTS + SOCKET_SIDES)

struct endpoints {
	const struct collector *collector;
	struct core_endpoint *held;
	struct endpoint *known[ALL_SLOTS]; /* the ledger's */
	bool scanned;
};

static void write_address(char out[ADDRESS_SIZE], const struct socket_address *address,
			  const struct unix_name *name)
{
	const struct in6_addr *ip = (const struct in6_addr *)address->ip;
	char text[INET6_ADDRSTRLEN];

	if (address->protocol == PROTOCOL_UNIX) {
		size_t size = min_u64(name->size, UNIX_PATH_SIZE);

		/* As ss does, this shows an abstract name's zero bytes as @. */
		memcpy(out, name->bytes, size);
		out[size] = '\0';
		for (size_t at = 0; !*name->bytes && at < size; at++)
			out[at] = (char)(out[at] ? out[at] : '@');
	} else if (!address->port) {
		strcpy(out, UNKNOWN_ADDRESS);
	} else if (IN6_IS_ADDR_V4MAPPED(ip)) {
		snprintf(out, ADDRESS_SIZE, "%s:%u",
			 inet_ntop(AF_INET, &ip->s6_addr32[3], text, sizeof(text)), address->port);
	} else {
		snprintf(out, ADDRESS_SIZE, "[%s]:%u", inet_ntop(AF_INET6, ip, text, sizeof(text)),
			 address->port);
	}
}

/* Returns how many endpoints were new, or -ENOMEM. */
static int take_new(struct endpoints *self)
{
	struct vec *all = &self->collector->results->ledger->endpoints;
	int added = 0;

	for (u32 slot = 0; slot < ALL_SLOTS; slot++) {
		const struct core_endpoint *held = &self->held[slot];
		bool overflow = slot >= ENDPOINT_SLOTS;
		struct endpoint *endpoint;

		if (self->known[slot] || !(overflow || READ_ACQUIRE(held->filled)))
			continue;
		endpoint = self->known[slot] = vec_push_new(all, sizeof(*endpoint));
		if (!endpoint)
			return -ENOMEM;
		*endpoint = (struct endpoint){ overflow ? slot - ENDPOINT_SLOTS : held->side, slot,
					       held->address.protocol, held->address.netns,
					       OTHER_ADDRESSES };
		if (!overflow)
			write_address(endpoint->address, &held->address, &held->name);
		added++;
	}
	return added;
}

int endpoints_open(const struct collector *collector, void **opened, struct error *error)
{
	struct core *core = collector->core;
	struct endpoints *self;
	int result = 0;

	if (!core->object->rodata->config.sockets)
		return 0;
	*opened = self = calloc(1, sizeof(*self));
	if (self) {
		self->collector = collector;
		self->held = core_map_array(core, core->object->maps.endpoints, &result);
	}
	return !self || result ? error_no_memory(error) : 0;
}

static int ignore_listener(void *context, const void *listener)
{
	return 0;
}

int endpoints_poll(void *opened, u64 *due_in_ns)
{
	struct endpoints *self = opened;
	int result = take_new(self);

	if (result <= 0)
		return result;
	return core_list(self->collector->core->object->links.scan_sockets,
			 sizeof(struct core_listener), ignore_listener, self);
}

int endpoints_settle(void *opened, u64 time, bool last)
{
	struct endpoints *self = opened;
	int result = endpoints_poll(self, &(u64){ 0 });

	for (u32 slot = 0; !result && slot < ALL_SLOTS; slot++) {
		struct endpoint_gauges *held = &self->held[slot].gauges;
		struct endpoint *endpoint = self->known[slot];

		if (!endpoint)
			continue;
		endpoint->was_open = endpoint->gauges.open;
		endpoint->gauges =
			(struct endpoint_gauges){ held->open, held->open_max_ns,
						  __atomic_exchange_n(&held->backlog_max, 0,
								      __ATOMIC_RELAXED) };
		held->open = held->open_max_ns = 0;
		endpoint->backlog_most =
			max_u64(endpoint->backlog_most, endpoint->gauges.backlog_max);
		comm_copy(&endpoint->comm, self->held[slot].comm);
	}
	return result;
}
