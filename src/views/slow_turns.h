/* SPDX-License-Identifier: MIT */
/* Lists the peers that a slow request waited for. */
#pragma once

#include "records/record.h"
#include "stats/ledger.h"

struct named_peers {
	const char *addresses[SPAN_PEERS];
	u64 ns[SPAN_PEERS];
};

/* A request's peers, the heaviest first, or null if it has no budget. It points into @room. */
struct value turn_peers(const struct ledger *ledger, const struct logged_span *request,
			struct named_peers *room);
