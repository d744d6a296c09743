/* SPDX-License-Identifier: MIT */
/*
 * The evidence about requests and calls. It divides each service's request time into parts, finds
 * the peer that each waits for longest, and links that peer to its own service if the run has it.
 */
#pragma once

#include "diagnosis/service.h"
#include "records/aggregator.h"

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
