/* SPDX-License-Identifier: MIT */
/* What the records of requests and of peers share. */
#pragma once

#include "account/slow.h"
#include "views/fields.h"

// clang-format off
#define ADDRESS_LABELS COMM_LABEL, { "address", F_address }, { "protocol", F_protocol }
// clang-format on

extern const struct record_type request_type, request_budget_type, peer_type;

/* The figures of all endpoints that make one row, in one timeframe. */
struct endpoint_row {
	const struct endpoint *named; /* the one whose name and listener the row has */
	struct distribution lengths;
	u64 sums[SPAN_SUMS];
	struct span_sums budgets;
	struct endpoint_gauges gauges;
	bool changed;
};

/*
 * Calls @put for each row of @side, with a record of @type that has the fields that requests and
 * peers share. The view's state is a struct bucket_room. Returns 0 or -ENOMEM.
 */
int put_endpoint_rows(const struct view_context *context, struct timeframe timeframe,
		      enum socket_side side, const struct record_type *type,
		      void (*put)(const struct view_context *context,
				  const struct endpoint_row *row, struct record *record));

/* The address that the `request` or `peer` record of @subject has. */
const char *turn_address(const struct ledger *ledger, u64 subject);
