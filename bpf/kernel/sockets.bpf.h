/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The table of members' sockets, and what a switch does for a thread that has a turn open on one.
 * The hooks that fill the table are in bpf/views/request_hooks.bpf.h.
 */
#pragma once

#include "bpf/abi/sockets.h"
#include "bpf/kernel/sock.bpf.h"
#include "bpf/kernel/spent.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_SOCKETS);
	__type(key, u64);
	__type(value, struct socket_state);
} sockets SEC(".maps");

MAPPED_ARRAY(endpoints, struct core_endpoint)

/* The entry for @sk, which can be that of an earlier socket at the same address, or NULL. */
static __always_inline struct socket_state *socket_at(u64 sk)
{
	return config.sockets ? bpf_map_lookup_elem(&sockets, &sk) : NULL;
}

/* The slot of this CPU's shard of an endpoint's sums, or a negative number after a loss. */
static __always_inline int endpoint_sums_slot(const struct socket_state *socket,
					      enum endpoint_figures figures)
{
	enum socket_side side = socket->use == USE_CLIENT;
	u64 key = span_sums_key(VIEW_REQUEST + side,
				endpoint_subject(side, socket->endpoint, figures),
				bpf_get_smp_processor_id() & socket->shard_mask);
	u32 slot;

	return first_slot_has(TABLE_SPAN_SUMS, key, 0, &slot) ? (int)slot : span_sums_for(key);
}

static __always_inline void endpoint_sum_add(int slot, u64 buffer, enum endpoint_sum sum,
					     u64 amount)
{
	struct core_span_sums *sums = span_sums_at(slot);

	if (sums && sum < SPAN_SUMS)
		__sync_fetch_and_add((u64 *)&sums->buffer[buffer & BOUNDARY_BUFFER] + sum, amount);
}

/* Tells the loader that the process in the slot @caller depends on the peer in @slot. */
__noinline int note_demand(u32 slot, u32 caller, enum demand demand)
{
	struct core_endpoint *endpoint = config.downstream ? endpoints_at(slot) : NULL;
	const struct core_process *process = processes_at(caller);
	u32 *depths, bit;

	if (!endpoint || !process)
		return 0;
	depths = demand == DEMAND_IN_REQUEST ? &endpoint->demands[DEMAND_IN_REQUEST] :
		 demand == DEMAND_WAITED     ? &endpoint->demands[DEMAND_WAITED] :
					       &endpoint->demands[DEMAND_OPEN_EARLIER];
	bit = 1U << process->depth;
	if (!(READ_ONCE(*depths) & bit)) {
		__sync_fetch_and_or(depths, bit);
		wake_loader(CORE_PEER_DEMANDED);
	}
	return 0;
}

/* A thread with two calls open can read on either socket, so its next such sleep is looked at. */
static __always_inline void thread_awaits(struct core_thread *thread, u64 sk)
{
	if (unlikely(thread->awaited) && thread->awaited != sk &&
	    kind_reason(thread->sleep.last_kind) == SLEEP_IO)
		thread->sleep.last_digest = 0;
	thread->awaited = sk;
}

static __always_inline bool kind_is_event_loop(u32 kind)
{
	u64 call = kind_call(kind);
	struct sleep_facts facts = { .number = (s32)subject_number(call),
				     .abi = subject_kind(call) - SUBJECT_SYSCALL };

	return call_class_of(&config.classes, &facts) == CLASS_EVENT_LOOP;
}

/*
 * Marks the sleep of @thread, whose task is at the address @task, as a wait for a peer if it sleeps
 * on the socket of its latest call and expects something there.
 */
__noinline int judge_awaited(struct core_thread *thread, u64 task)
{
	struct socket_state *socket = thread ? socket_at(thread->awaited) : NULL;
	u64 waiter;
	u32 kind;

	if (!thread)
		return 0;
	if (!socket || socket->use != USE_CLIENT ||
	    !(socket->connecting | socket->turns.began | thread->serving)) {
		thread->awaited = 0;
		return 0;
	}
	kind = thread->sleep.kind;
	/* A connect() that blocks is the one wait for a peer that would not otherwise be idle. */
	if (kind_reason(kind) != SLEEP_POLL &&
	    (kind_reason(kind) != SLEEP_IO || !(kind & KIND_IDLE || socket->connecting)))
		return 0;
	if (!newest_waiter(socket->wait_queue, &waiter) ||
	    sock_inode(thread->awaited) != socket->inode)
		return 0;
	if (waiter != task && (!waiter || polling_task(waiter) != task) &&
	    !(kind_is_event_loop(kind) && (socket->connecting || turn_is_expected(&socket->turns))))
		return 0;
	/* An event loop also sleeps after a datagram to a metrics sink, so it needs the answer. */
	if (config.downstream && socket->connecting | socket->turns.began &&
	    (!kind_is_event_loop(kind) || (thread->serving && socket->protocol != PROTOCOL_UDP)))
		note_demand(socket->endpoint, thread->process,
			    thread->serving ? DEMAND_IN_REQUEST : DEMAND_WAITED);
	/* After a goodbye, a client may wait only for the peer to close. */
	if (!socket->closed_at)
		socket->turns.flags |= TURN_AWAITED;
	thread->awaited_sums = endpoint_sums_slot(socket, ENDPOINT_SUMS);
	thread->sleep.kind = (kind & ~KIND_IDLE) | KIND_PEER;
	return 0;
}

/* Gives the peer its share of a sleep that has KIND_PEER. */
__noinline int charge_awaited(const struct core_thread *thread, u64 buffer, u64 ns)
{
	if (!thread)
		return 0;
	endpoint_sum_add((int)thread->awaited_sums, buffer, ENDPOINT_WAITED_NS, ns);
	if (thread->serving)
		endpoint_sum_add((int)thread->awaited_sums, buffer, ENDPOINT_IN_REQUEST_NS, ns);
	return 0;
}

/* Tells the system call that @task is in from its calls before, and from its being in none. */
static __always_inline u32 call_digest(struct task_struct *task)
{
	const struct pt_regs *regs = task_regs(task);

	return syscall_number(regs) ^ regs->FIRST_ARG_REGISTER << 10;
}

/* Adds the sleep and the wait that have just ended to the request that the thread serves. */
__noinline int charge_served(u32 slot)
{
	struct core_thread *thread = threads_at(slot);
	struct socket_state *socket = thread ? socket_at(thread->serving) : NULL;

	if (!thread)
		return 0;
	if (!socket || !socket->turns.began || socket->thread != slot) {
		thread->serving = 0;
		return 0;
	}
	socket->wait_ns += thread->ended_wait_ns;
	spent_add_sleep(&socket->spent, thread->ended_kind, thread->ended_sleep_ns);
	return 0;
}

static __always_inline void charge_served_throttled(const struct core_thread *thread, u64 ns)
{
	struct socket_state *socket =
		config.sockets && thread->serving ? socket_at(thread->serving) : NULL;

	if (socket)
		spent_add(&socket->spent, SPENT_THROTTLED, ns);
}

/* Notes a sleep with KIND_PEER for the span of the request that the thread serves. */
__noinline int span_add_peer(u32 slot, u64 ns)
{
	struct turn_thread *turns = turn_thread_of(slot);
	const struct core_thread *thread = turns ? threads_at(slot) : NULL;
	const struct socket_state *socket = thread ? socket_at(thread->awaited) : NULL;

	if (turns && socket)
		span_peers_add(turns->peers, socket->endpoint, ns);
	return 0;
}
