/* SPDX-License-Identifier: MIT */
/* --downstream: decides which local peers become members, and adds them. */
#pragma once

#include "bpf/host/core.h"
#include "bpf/host/request_listeners.h"

/* All zeros is the state at the start. */
struct downstream {
	bool target_serves;
	bool has_added;
	u8 depths[ENDPOINT_SLOTS]; /* that each peer is to have, or 0 if it is not wanted */
	bool told[ENDPOINT_SLOTS]; /* the user knows why it is left out */
};

/* Takes note of what the hooks say of an endpoint. Returns whether it is a newly wanted peer. */
bool downstream_observe(struct downstream *self, const struct core *core, u32 slot,
			const struct core_endpoint *held);

/*
 * If the peer is wanted, adds the processes that share the address of its @listener, and their
 * descendants. Returns how many were new, or a negative errno.
 */
int downstream_add(struct downstream *self, const struct core *core, const struct endpoint *peer,
		   const struct core_listener *listener, const struct listeners *listeners);
