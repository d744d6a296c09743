// SPDX-License-Identifier: MIT
#include "bpf/host/request_downstream.h"

#include <bpf/bpf.h>

/* A peer can fork while it is being added, so the processes are walked until none is new. */
#define MAX_ROUNDS 4

/* A bit for each depth at which a caller's demand counts. */
static u32 caller_depths(const struct downstream *self, const struct core *core,
			 const struct core_endpoint *held)
{
	u32 depths = READ_ACQUIRE(held->demands[DEMAND_IN_REQUEST]);
	u32 earlier = READ_ACQUIRE(held->demands[DEMAND_OPEN_EARLIER]);

	if (!self->target_serves)
		depths |= (READ_ACQUIRE(held->demands[DEMAND_WAITED]) | earlier) & 1;
	return READ_ACQUIRE(core->object->bss->found_open_requests) ? depths | earlier : depths;
}

bool downstream_observe(struct downstream *self, const struct core *core, u32 slot,
			const struct core_endpoint *held)
{
	u8 depth, before = self->depths[slot];

	if (held->side == SIDE_SERVER) {
		self->target_serves |= !self->has_added && READ_ACQUIRE(held->has_traffic);
		return false;
	}
	depth = (u8)__builtin_ffs((int)caller_depths(self, core, held));
	if (!depth || (before && before <= depth))
		return false;
	self->depths[slot] = depth;
	return true;
}

static int count_process(void *count, const void *unused)
{
	++*(int *)count;
	return 0;
}

static int add_processes(const struct core *core, const struct core_listener *listener,
			 const struct listeners *listeners, u32 depth)
{
	int chosen = bpf_map__fd(core->object->maps.chosen_peers);
	int result = 0, added = 0, before = -1;
	const struct core_listener *holder;
	struct identity who;

	vec_for_each(holder, &listeners->all) {
		who = (struct identity){ holder->who.birth, holder->who.tgid };
		if (!result && listeners_share_address(holder, listener) &&
		    !listener_is_init(holder))
			result = bpf_map_update_elem(chosen, &who, &depth, BPF_ANY);
	}
	/* The table of processes is full by then too, and counts its losses. */
	if (result == -E2BIG)
		result = 0;
	for (int round = 0; !result && round < MAX_ROUNDS && added > before; round++) {
		before = added;
		result = core_list(core->object->links.add_downstream, 1, count_process, &added);
	}
	while (!result && !bpf_map_get_next_key(chosen, NULL, &who))
		result = bpf_map_delete_elem(chosen, &who);
	return result ? result : added;
}

int downstream_add(struct downstream *self, const struct core *core, const struct endpoint *peer,
		   const struct core_listener *listener, const struct listeners *listeners)
{
	const struct listener *named = &peer->listener;
	u32 depth = self->depths[peer->slot];
	int added;

	if (!depth || listener->is_member)
		return 0;
	if (depth > MAX_DOWNSTREAM_DEPTH || listener_is_init(listener)) {
		if (!self->told[peer->slot])
			notice("not watching %s[%u] at %s, which %s waits for: %s",
			       named->comm.text, named->pid, peer->address, peer->comm.text,
			       listener_is_init(listener) ?
				       "--downstream adds no init process" :
				       "--downstream stops at depth " DOWNSTREAM_DEPTH_TEXT);
		self->told[peer->slot] = true;
		return 0;
	}
	added = add_processes(core, listener, listeners, depth);
	if (added <= 0)
		return added;
	self->has_added = true;
	notice("also watching %s[%u] (%d process%s, depth %u), because %s waits for it at %s",
	       named->comm.text, named->pid, added, added == 1 ? "" : "es", depth, peer->comm.text,
	       peer->address);
	return added;
}
