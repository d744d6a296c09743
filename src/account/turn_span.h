/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The span of a request or a call. It has a budget only if one thread opened and ended the turn and
 * attended to no other of its side in between, so a thread needs just one mark for each side.
 */
#pragma once

#include "account/endpoint.h"
#include "account/span.h"
#include "account/turn.h"

struct turn_mark {
	u64 socket; /* the address of its struct sock, or 0 if the mark is not in use */
	u64 taken;  /* as in struct turns; tells the turn from a later one on the socket */
	u64 clock_ns;
	struct spent spent;
};

struct turn_thread {
	struct turn_mark marks[SOCKET_SIDES];
	struct span_peer peers[SPAN_PEERS]; /* of the marked request */
	/* The turn that is ending. The hooks have no room for it on their stack. */
	struct span span;
	struct span_turn turn;
};

BPF_HOST_INLINE bool turn_is_marked(const struct turn_mark *mark, u64 socket,
				    const struct turns *turns)
{
	return mark->socket == socket && mark->taken == turns->taken;
}

/* A peer that finds the list full replaces the lightest one, if that is lighter. */
BPF_HOST_INLINE void span_peers_add(struct span_peer peers[SPAN_PEERS], u64 endpoint, u64 ns)
{
	struct span_peer *lightest = peers;

	for (u32 i = 0; i < SPAN_PEERS; i++) {
		if (peers[i].endpoint == endpoint) {
			peers[i].ns += ns;
			return;
		}
		if (peers[i].ns < lightest->ns)
			lightest = &peers[i];
	}
	if (ns > lightest->ns)
		*lightest = (struct span_peer){ endpoint, ns };
}
