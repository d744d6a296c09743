// SPDX-License-Identifier: MIT
#include "views/slow_turns.h"

#include <stdlib.h>
#include <string.h>

#include "views/endpoints.h"

static int heaviest_first(const void *a, const void *b)
{
	const struct span_peer *left = a, *right = b;

	return (left->ns < right->ns) - (left->ns > right->ns);
}

struct value turn_peers(const struct ledger *ledger, const struct logged_span *request,
			struct named_peers *room)
{
	struct span_turn turn = request->turn;
	size_t count = 0;

	if (!(request->span.flags & SPAN_HAS_BUDGET))
		return value_null();
	*room = (struct named_peers){ 0 };
	qsort(turn.peers, SPAN_PEERS, sizeof(*turn.peers), heaviest_first);
	for (size_t i = 0; i < SPAN_PEERS && turn.peers[i].ns; i++) {
		const char *address = turn_address(
			ledger, endpoint_subject(SIDE_CLIENT, turn.peers[i].endpoint, 0));
		size_t at = 0;

		/* One address can be a peer over both TCP and UDP. */
		while (at < count && strcmp(room->addresses[at], address) != 0)
			at++;
		room->addresses[at] = address;
		room->ns[at] += turn.peers[i].ns;
		count += at == count;
	}
	return value_counts(room->addresses, room->ns, count);
}
