// SPDX-License-Identifier: MIT
#include "bpf/host/request_endpoints.h"

#include <arpa/inet.h>
#include <signal.h>

#include "bpf/host/request_downstream.h"
#include "bpf/host/request_scan.h"
#include "target/target.h"
#include "util/duration.h"

#define ALL_SLOTS (ENDPOINT_SLOTS + SOCKET_SIDES)

/* After the first few, and beyond a burst, scans take at most 1 part in REST_FACTOR of a CPU. */
#define PROMPT_SCANS 8
#define REST_FACTOR 100
#define BURST_NS (20 * NS_PER_MS)
#define JOINERS_PAUSE_NS (250 * NS_PER_MS) /* between two scans that only new members ask for */
/* The pause before unnamed peers are looked for again doubles from the first to the longest. */
#define FIRST_RETRY_NS NS_PER_S
#define LONGEST_RETRY_NS (64 * NS_PER_S)

enum naming {
	NAMING_DUE,
	NAMING_FAILED, /* no process was found, or only an init that is yet to start one */
	NAMING_DONE,
	NAMING_FIXED, /* records may have a served address, so it must not change */
};

struct endpoints {
	const struct collector *collector;
	struct core_endpoint *held;
	struct endpoint *known[ALL_SLOTS]; /* the ledger's */
	enum naming naming[ENDPOINT_SLOTS];
	struct downstream downstream;
	bool scan_due;
	bool had_joiners; /* since the last boundary */
	u64 scans;
	/* These times are on CLOCK_MONOTONIC. */
	u64 rested_at; /* when the CPU time of the scans will be paid off */
	u64 joiners_at;
	u64 retry_at;
	u64 retry_ns;
};

static void write_address(char out[ADDRESS_SIZE], const struct socket_address *address,
			  const struct unix_name *name)
{
	const struct in6_addr *ip = ip_of(address);
	char text[INET6_ADDRSTRLEN];

	if (address->protocol == PROTOCOL_UNIX) {
		size_t size = min_u64(name->size, UNIX_PATH_SIZE);

		/* As ss does, this shows an abstract name's zero bytes as @. */
		memcpy(out, name->bytes, size);
		out[size] = '\0';
		for (size_t at = 0; !*name->bytes && at < size; at++)
			out[at] = (char)(out[at] ? out[at] : '@');
	} else if (!address->port) {
		snprintf(out, ADDRESS_SIZE, UNKNOWN_ADDRESS);
	} else if (IN6_IS_ADDR_V4MAPPED(ip)) {
		snprintf(out, ADDRESS_SIZE, "%s:%u",
			 inet_ntop(AF_INET, &ip->s6_addr32[3], text, sizeof(text)), address->port);
	} else {
		snprintf(out, ADDRESS_SIZE, "[%s]:%u", inet_ntop(AF_INET6, ip, text, sizeof(text)),
			 address->port);
	}
}

/* Servers come first, because what a peer needs to qualify depends on whether there are any. */
static void observe_demands(struct endpoints *self)
{
	const struct endpoint *endpoint;

	for (enum socket_side side = 0; side < SOCKET_SIDES; side++)
		vec_for_each(endpoint, &self->collector->results->ledger->endpoints) {
			if (endpoint->side == side && endpoint->slot < ENDPOINT_SLOTS)
				self->scan_due |= downstream_observe(
					&self->downstream, self->collector->core, endpoint->slot,
					&self->held[endpoint->slot]);
		}
}

/* Returns 0 or -ENOMEM. */
static int take_new(struct endpoints *self)
{
	struct vec *all = &self->collector->results->ledger->endpoints;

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
		comm_copy(&endpoint->comm, held->comm);
		if (!overflow)
			write_address(endpoint->address, &held->address, &held->name);
		self->scan_due = true;
	}
	if (self->collector->config->downstream)
		observe_demands(self);
	return 0;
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
		self->retry_ns = FIRST_RETRY_NS;
		self->held = core_map_array(core, core->object->maps.endpoints, &result);
	}
	return !self || result ? error_no_memory(error) : 0;
}

/* The address of a member's wildcard listener that has closed since it accepted @held. */
static void name_after_closed_listener(struct endpoints *self, const struct core_endpoint *held,
				       struct listener *named)
{
	struct core_listener closed = { 0 };
	struct listeners one = { { (void *[]){ &closed }, 1 } };

	for (u32 slot = 0; slot < ENDPOINT_SLOTS && !*named->address; slot++) {
		closed.address = self->held[slot].address;
		if (self->known[slot] && self->known[slot]->side == SIDE_SERVER &&
		    address_is_wildcard(&closed.address) && listeners_match(&one, held))
			write_address(named->address, &closed.address, &closed.name);
	}
}

static void name_endpoint(struct endpoints *self, u32 slot, const struct core_listener *listener)
{
	struct endpoint *endpoint = self->known[slot];

	if (!listener) {
		if (self->naming[slot] == NAMING_DUE)
			self->naming[slot] = NAMING_FAILED;
		if (endpoint->side == SIDE_SERVER)
			name_after_closed_listener(self, &self->held[slot], &endpoint->listener);
		return;
	}
	self->naming[slot] = listener_is_init(listener) ? NAMING_FAILED : NAMING_DONE;
	endpoint->listener.pid = listener->who.pid;
	comm_copy(&endpoint->listener.comm, listener->comm);
	write_address(endpoint->listener.address, &listener->address, &listener->name);
	/* The kernel puts an accepted Unix socket in its client's namespace. */
	if (endpoint->side == SIDE_SERVER)
		endpoint->netns = listener->address.netns;
}

static bool may_be_named(const struct endpoints *self, u32 slot)
{
	return self->known[slot] && self->naming[slot] != NAMING_FIXED;
}

static int match_endpoint(struct endpoints *self, u32 slot, const struct socket_scan *scan)
{
	const struct core_listener *listener = listeners_match(&scan->listeners, &self->held[slot]);
	const struct core *core = self->collector->core;
	int added;

	if (scan->failure)
		return scan->failure;
	name_endpoint(self, slot, listener);
	if (!listener || self->collector->ending)
		return 0;
	added = downstream_add(&self->downstream, core, self->known[slot], listener,
			       &scan->listeners);
	if (added > 0)
		self->scan_due = self->had_joiners = true;
	return added < 0 ? added : 0;
}

/* Peers that have a name are matched again, because a server may have restarted. */
static int scan_and_name(struct endpoints *self, u64 now)
{
	struct socket_scan scan = { self->collector->config->target->proc };
	struct core *core = self->collector->core;
	u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int result = 0;

	self->scan_due = false;
	if (__atomic_exchange_n(&core->state->unscanned, false, __ATOMIC_ACQUIRE)) {
		self->joiners_at = now + JOINERS_PAUSE_NS;
		self->had_joiners = true;
	}
	for (u32 slot = 0; !result && slot < ENDPOINT_SLOTS; slot++)
		if (may_be_named(self, slot))
			result = socket_scan_want(&scan, &self->held[slot].address);
	if (!result)
		result = socket_scan_run(&scan, core);
	for (u32 slot = 0; !result && slot < ENDPOINT_SLOTS; slot++) {
		if (may_be_named(self, slot))
			result = match_endpoint(self, slot, &scan);
	}
	socket_scan_release(&scan);
	self->scans++;
	self->retry_at = now + self->retry_ns;
	self->rested_at = max_u64(self->rested_at, now) +
			  (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_FACTOR;
	return result;
}

/* When the next scan is to run, or 0 if none is wanted. */
static u64 next_scan_at(const struct endpoints *self)
{
	u64 at = self->scans < PROMPT_SCANS ? 0 : sat_sub(self->rested_at, BURST_NS * REST_FACTOR);

	if (!self->scan_due && !READ_ACQUIRE(self->collector->core->state->unscanned))
		return 0;
	return max_u64(at, self->scan_due ? 1 : self->joiners_at + 1);
}

int endpoints_poll(void *opened, u64 *due_in_ns)
{
	struct endpoints *self = opened;
	u64 now = clock_ns(CLOCK_MONOTONIC), at;
	int result = take_new(self);

	at = next_scan_at(self);
	/* The last scan finds the connections that were accepted and never read. */
	if (!result && ((at && at <= now) || self->collector->ending))
		result = scan_and_name(self, now);
	/* A scan adds the endpoints of the sockets that it finds. */
	if (!result)
		result = take_new(self);
	at = next_scan_at(self);
	*due_in_ns = at ? max_u64(sat_sub(at, now), 1) : 0;
	return result;
}

static bool any_naming(const struct endpoints *self, enum socket_side side, enum naming naming)
{
	for (u32 slot = 0; slot < ENDPOINT_SLOTS; slot++)
		if (self->known[slot] && self->known[slot]->side == side &&
		    self->naming[slot] == naming)
			return true;
	return false;
}

/* A peer whose process has gone is looked for again, because it may have been restarted. */
static void forget_exited_peers(struct endpoints *self)
{
	for (u32 slot = 0; slot < ENDPOINT_SLOTS; slot++)
		if (self->naming[slot] == NAMING_DONE && self->known[slot]->listener.pid &&
		    kill((pid_t)self->known[slot]->listener.pid, 0) && errno == ESRCH)
			self->naming[slot] = NAMING_FAILED;
}

/* A served address must be settled before its first record, and a peer before its last. */
static int name_for_records(struct endpoints *self, bool last)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);
	int result = take_new(self);

	forget_exited_peers(self);
	if (now >= self->retry_at && any_naming(self, SIDE_CLIENT, NAMING_FAILED)) {
		self->retry_ns = min_u64(2 * self->retry_ns, LONGEST_RETRY_NS);
		self->scan_due = true;
	}
	/*
	 * Only a boundary enters a new member's sleeping threads, which may be waiting for a peer.
	 */
	self->scan_due |= self->had_joiners && !last;
	self->had_joiners = false;
	if (!result && self->scan_due &&
	    (last || next_scan_at(self) <= now || any_naming(self, SIDE_SERVER, NAMING_DUE)))
		result = scan_and_name(self, now);
	for (u32 slot = 0; slot < ENDPOINT_SLOTS; slot++)
		if (self->known[slot] && self->known[slot]->side == SIDE_SERVER)
			self->naming[slot] = NAMING_FIXED;
	return result;
}

static u64 take(u64 *gauge)
{
	return __atomic_exchange_n(gauge, 0, __ATOMIC_RELAXED);
}

int endpoints_settle(void *opened, u64 time, bool last)
{
	struct endpoints *self = opened;
	int result = name_for_records(self, last);

	for (u32 slot = 0; !result && slot < ALL_SLOTS; slot++) {
		struct endpoint_gauges *held = &self->held[slot].gauges;
		struct endpoint *endpoint = self->known[slot];

		if (!endpoint)
			continue;
		endpoint->was_open = endpoint->gauges.open;
		endpoint->gauges =
			(struct endpoint_gauges){ take(&held->open), take(&held->open_max_ns),
						  take(&held->backlog), take(&held->backlog_max),
						  take(&held->transfer_max_ns) };
		endpoint->backlog_most =
			max_u64(endpoint->backlog_most, endpoint->gauges.backlog_max);
		endpoint->transfer_most_ns =
			max_u64(endpoint->transfer_most_ns, endpoint->gauges.transfer_max_ns);
		comm_copy(&endpoint->comm, self->held[slot].comm);
	}
	return result;
}
