/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs of --blame: they keep each CPU's history, and share members' waits out over it. */
#pragma once

#include "bpf/kernel/snapshot.bpf.h"

#define PENDING_SHARES 4

/* One wait that is being shared out. */
struct sharing {
	struct blame_walk walk;
	struct identity waiter;
	u64 boundary;
	u64 after_boundary_ns; /* how much of the wait is still to go to the open buffer */
	u32 cpu;
	u32 slot;
	struct culprit culprit; /* scratch space, whose other fields stay 0 */
	/* A few shares are held back, so that a holder's many holdings cost one map update. */
	struct holding pending[PENDING_SHARES];
};

/* The hooks have interrupts off and use entry 0. The loader's program is interruptible: entry 1. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, u32);
	__type(value, struct sharing);
} blame_sharings SEC(".maps");

__noinline int flush_share(struct sharing *sharing, struct holding *pending)
{
	struct sum_value share;
	struct sum_key key;

	if (!sharing || !pending || !pending->ns)
		return 0;
	key = (struct sum_key){ .process = sharing->waiter,
				.peer = pending->holder.who,
				.view = VIEW_BLAME,
				.has_peer = true };
	share = (struct sum_value){ .sum = min_u64(pending->ns, sharing->after_boundary_ns),
				    .comm = pending->holder.comm };
	sharing->after_boundary_ns -= share.sum;
	if (share.sum)
		sum_add(VIEW_BLAME, sharing->boundary & BOUNDARY_BUFFER, &key, &share);
	share.sum = pending->ns - share.sum;
	if (share.sum)
		sum_add(VIEW_BLAME, ~sharing->boundary & BOUNDARY_BUFFER, &key, &share);
	/* The idle task is no culprit, and nor is a quota or an unknown holder. */
	if (config.spans && pending->holder.who.tgid - 1 < THROTTLED_TGID - 1) {
		sharing->culprit.ns = pending->ns;
		sharing->culprit.who.who = pending->holder.who;
		sharing->culprit.who.comm = pending->holder.comm;
		span_add_culprit(sharing->slot, CULPRIT_HOLDER, &sharing->culprit);
	}
	pending->ns = 0;
	return 0;
}

__noinline int add_share(struct sharing *sharing, const struct holder *holder, u64 ns)
{
	struct holding *pending;

	if (!sharing || !holder || !ns)
		return 0;
	pending = &sharing->pending[holder->who.tgid % PENDING_SHARES];
	if (!same_holder(&pending->holder, holder))
		flush_share(sharing, pending);
	if (!pending->ns)
		pending->holder = *holder;
	/* The waiter got the CPU just as the current holder was being read. */
	if (blame_exempts(&sharing->walk, &pending->holder))
		pending->holder = unknown_holder();
	pending->ns += ns;
	return 0;
}

/* Returns 1 once there is no holding left. */
__noinline int share_next_holding(struct sharing *sharing)
{
	struct history *history = sharing ? blame_histories_at(sharing->cpu) : NULL;
	const struct holding *holding;
	u64 ns = 0;

	holding = history ? blame_next(&sharing->walk, history, &ns) : NULL;
	if (holding)
		add_share(sharing, &holding->holder, ns);
	return !holding;
}

static long share_step(u32 unused, struct sharing **sharing)
{
	return stop_if(share_next_holding(*sharing));
}

static __always_inline u64 take_buffer(u64 buffers[2], u64 buffer)
{
	u64 *ns = &buffers[buffer & BOUNDARY_BUFFER];

	return READ_ONCE(*ns) ? __sync_lock_test_and_set(ns, 0) : 0;
}

/* Takes a thread's unshared time in both @buffers, and sets @sharing up to divide it again. */
static __always_inline u64 take_unshared(struct sharing *sharing, u64 buffers[2])
{
	sharing->after_boundary_ns = take_buffer(buffers, sharing->boundary);
	return sharing->after_boundary_ns + take_buffer(buffers, ~sharing->boundary);
}

/*
 * Shares out, over the history of @cpu, the wait of the thread in @slot that is not shared out yet.
 * @holder has the open holding. The loader's program passes 0 as @now. Returns whether there was
 * any such wait.
 */
__noinline int share_wait(u32 slot, u32 cpu, const struct holder *holder, u64 now)
{
	const struct core_process *process = process_of(threads_at(slot));
	struct sharing *sharing = bpf_map_lookup_elem(&blame_sharings, &(u32){ !now });
	const struct history *history = blame_histories_at(cpu);
	struct blame_thread *thread = blame_threads_at(slot);
	struct holder unknown = unknown_holder();
	u64 ns;

	if (!process || !sharing || !thread || !history || !holder)
		return 0;
	sharing->boundary = READ_ONCE(state.boundary);
	sharing->waiter = process->who;
	sharing->slot = slot;
	/* No share is pending between two waits, so the first place is free. */
	ns = take_unshared(sharing, thread->throttled_ns);
	if (ns && !process->anonymous) {
		sharing->pending[0] =
			(struct holding){ .holder.who.tgid = THROTTLED_TGID, .ns = ns };
		flush_share(sharing, &sharing->pending[0]);
	}
	ns = take_unshared(sharing, thread->unblamed_ns);
	if (!ns)
		return 0;
	if (process->anonymous) {
		lose(view_loss(VIEW_BLAME));
		return 1;
	}
	sharing->walk = blame_walk_of(ns, thread->first_holding, process->who, process->threads);
	sharing->cpu = cpu;
	add_share(sharing, holder,
		  blame_begin(&sharing->walk, history, holder, now ? now : bpf_ktime_get_ns()));
	bpf_loop(HISTORY_SIZE, share_step, &sharing, 0);
	add_share(sharing, &unknown, sharing->walk.ns);
	for (int i = 0; i < PENDING_SHARES; i++)
		flush_share(sharing, &sharing->pending[i]);
	return 1;
}

static __always_inline struct holder holder_of(const struct task_struct *task)
{
	if (!task->tgid)
		return (struct holder){ 0 };
	return (struct holder){ identity_of(task), task_comm(task->group_leader) };
}

/*
 * share_wait() for @task between two switches of its CPU. The run queue says who holds the CPU,
 * because after a hidden switch the history still names the holder before it.
 */
static __always_inline bool share_open_wait(u32 slot, const struct task_struct *task, u64 now)
{
	struct holder holder = holder_of(task_cpu_holder(task));

	return share_wait(slot, task_cpu(task), &holder, now);
}

/*
 * Runs before the core's on_switch(), which frees the slot of a thread that leaves its CPU for
 * good, and whose transitions need the history to be up to date.
 */
SEC("?tp_btf/sched_switch")
int blame_switch(const u64 *args)
{
	const struct task_struct *prev = (const struct task_struct *)args[1];
	const struct task_struct *next = (const struct task_struct *)args[2];
	int leaving = member_slot(prev), arriving = member_slot(next);
	u32 cpu = bpf_get_smp_processor_id();
	struct history *history = blame_histories_at(cpu);
	u64 now = bpf_ktime_get_ns();

	if (!history)
		return 0;
	/* If prev's switch-in was hidden, the history still ends with the holder before it. */
	if (leaving >= 0) {
		if (has_wait_cursor(threads_at(leaving)))
			feed_checkpoint(leaving, cpu, prev->sched_info.run_delay, 0, now);
		share_wait(leaving, cpu, &history->current, now);
	}
	history->current = holder_of(prev);
	if (arriving >= 0) {
		prepare_wait(arriving, next, open_wait(next), 0);
		feed_checkpoint(arriving, cpu, next->sched_info.run_delay, open_wait(next), now);
		share_wait(arriving, cpu, &history->current, now);
	}
	history_close(history, now);
	history->current = holder_of(next);
	return 0;
}

SEC("?tp_btf/sched_migrate_task")
int blame_migration(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];
	int slot = member_slot(task);
	const struct core_thread *thread = threads_at(slot);
	u32 destination = (u32)args[1];
	u64 now;

	if (!thread)
		return 0;
	now = bpf_ktime_get_ns();
	feed_migration(slot, task, destination, now);
	if (share_open_wait(slot, task, now) || thread->sched.state == THREAD_RUNNABLE)
		blame_begin_wait(slot, destination);
	return 0;
}

/* Shares out the waits that were open at an interval boundary. */
SEC("?iter/task")
int blame_boundary(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	int slot;

	if (!task || !maybe_member(task))
		return 0;
	slot = thread_known(task);
	if (share_open_wait(slot, task, 0) && is_waiting(task))
		blame_begin_wait(slot, task_cpu(task));
	return 0;
}

/* Without this, a CPU that never switches would have no history. */
SEC("?raw_tp")
int blame_start(const void *unused)
{
	struct history *history = blame_histories_at(bpf_get_smp_processor_id());

	if (history && !history->since) {
		history->current = holder_of(current_task());
		history->since = bpf_ktime_get_ns();
	}
	return 0;
}
