/* SPDX-License-Identifier: MIT */
/* What is known of the requests to one address, and of the peer that they wait for. */
#pragma once

#include "records/slow.h"

/* A wait for which no answer has come is a stall once it has lasted this long. */
#define LEAST_STALL_NS (500 * NS_PER_MS)

/* Why a service is thought to wait for a peer. */
enum wait_kind {
	WAIT_IN_REQUESTS, /* the threads that served its requests slept on the peer */
	WAIT_FITS,	  /* its calls to the peer fit inside its requests */
	WAIT_STALLED,	  /* it answers nobody, and has no answer from the peer */
	WAIT_OF_CLIENT,	  /* it has no requests, and its threads slept on the peer */
};

struct peer_wait {
	u64 ns; /* 0 if the service waits for no peer, and then the rest is not set */
	enum wait_kind kind;
	struct record calls;	       /* the `peer` record */
	const struct service *service; /* the peer's own, or NULL */
};

/*
 * The requests to one address. Processes of one name that make calls and have no requests are a
 * client, which has only `comm` and `peer`.
 */
struct service {
	const char *comm;
	bool is_client;
	struct record requests; /* the `request` record */
	u64 count;		/* of requests that ended, without the long polls */
	u64 ns;			/* their time, without uploads */
	u64 queued_ns;
	u64 served_ns;	/* the rest of `ns` */
	u64 longest_ns; /* a turn of this length or more is a long poll */
	bool is_stalled;

	bool has_budget;	 /* the parts cover nearly all of served_ns */
	u64 part_ns[CALL_PARTS]; /* without slept_on_peers_ns */
	u64 slept_on_peers_ns;
	u64 unexplained_ns; /* the part of served_ns that may have been a wait for any peer */

	/* Calls are counted by process name, so this is of all the services that have its name. */
	struct {
		u64 slept_ns;	  /* on peers, in the requests that ended */
		bool lack_budget; /* for some of those requests, so the sleep may be more */
	} callers;

	struct peer_wait peer;
};

/* Takes up to @ns off the part that is called @name. Returns what is left of @ns. */
static inline u64 take_off(u64 part_ns[CALL_PARTS], const char *name, u64 ns)
{
	enum call_part part = call_part_named(name);
	u64 taken_ns = min_u64(ns, part_ns[part]);

	part_ns[part] -= taken_ns;
	return ns - taken_ns;
}

/* Whether a peer takes most of the service's requests, however short those are. */
static inline bool is_mostly_peer(const struct service *service)
{
	return service->count && service->peer.ns > service->served_ns / 2;
}

/* @calls is a `peer` record. */
static inline bool is_udp(const struct record *calls)
{
	return !strcmp(record_text(calls, F_protocol), "udp");
}
