/* SPDX-License-Identifier: MIT */
/*
 * The evidence about requests and calls. It divides each service's request time into parts, finds
 * the peer that each waits for longest, and links that peer to its own service if the run has it.
 */
#pragma once

#include "records/aggregator.h"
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

	struct peer_wait peer;
};

/* All zeros has seen no record. */
struct services {
	struct vec all; /* of struct service, once settled */
	struct aggregator records;
	const struct record_type *request_type, *budget_type, *peer_type;
};

/* Ignores all but `request`, `request_budget` and `peer` records. Returns 0 or -ENOMEM. */
int services_add(struct services *services, const struct record *record);

/* Call this once, after the last record. Returns 0 or -ENOMEM. */
int services_settle(struct services *services, u64 timeframe_ns);

void services_clear(struct services *services);
