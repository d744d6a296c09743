/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs of --blame: they keep each CPU's history, and share members' waits out over it. The
 * view measures no wait of its own. It shares out exactly what the cells were given, buffer by
 * buffer, so a thread's shares add up to its wait in every interval.
 */
#pragma once

#include "bpf/kernel/snapshot.bpf.h"
#include "bpf/kernel/sums.bpf.h"
#include "bpf/views/blame.bpf.h"

#define PENDING_SHARES 4

/* One wait that is being shared out. */
struct sharing {
	struct blame_walk walk;
	u64 boundary;
	u64 after_boundary_ns; /* how much of the wait is still to go to the open buffer */
	u32 cpu;
	u32 slot;
	u32 which; /* its index in blame_sharings */
	/* These are too large for the stack. The fields that no code sets stay 0. */
	struct sum_key key;
	struct sum_value share;
	struct culprit culprit;
	struct holder unknown;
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

/* Linux 6.1 takes a map's key from a map's value, but not from a function's argument. */
static __always_inline struct sharing *sharing_at(u32 which)
{
	return bpf_map_lookup_elem(&blame_sharings, &which);
}

/* Adds the share that is pending at @place to the sums. */
__noinline int flush_share(u32 which, u32 place)
{
	struct sharing *sharing = sharing_at(which);
	struct holding *pending;

	if (!sharing)
		return 0;
	pending = &sharing->pending[masked_index(place, PENDING_SHARES)];
	if (!pending->ns)
		return 0;
	sharing->key.peer = pending->holder.who;
	sharing->share.comm = pending->holder.comm;
	sharing->share.sum = min_u64(pending->ns, sharing->after_boundary_ns);
	sharing->after_boundary_ns -= sharing->share.sum;
	if (sharing->share.sum)
		sum_add(VIEW_BLAME, sharing->boundary & BOUNDARY_BUFFER, &sharing->key,
			&sharing->share);
	sharing->share.sum = pending->ns - sharing->share.sum;
	if (sharing->share.sum)
		sum_add(VIEW_BLAME, ~sharing->boundary & BOUNDARY_BUFFER, &sharing->key,
			&sharing->share);
	if (config.spans && holder_is_process(&pending->holder)) {
		sharing->culprit.ns = pending->ns;
		sharing->culprit.task.who = pending->holder.who;
		sharing->culprit.task.comm = pending->holder.comm;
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
		flush_share(sharing->which, holder->who.tgid);
	if (!pending->ns)
		pending->holder = *holder;
	/* The waiter got the CPU just as the current holder was being read. */
	if (blame_exempts(&sharing->walk, &pending->holder))
		pending->holder = unknown_holder();
	pending->ns += ns;
	return 0;
}

/* A bpf_loop() callback, which stops once no holding is left. */
static long share_next_holding(u32 unused, struct sharing **context)
{
	struct sharing *sharing = *context;
	struct history *history = blame_histories_at(sharing->cpu);
	u64 ns = 0;
	const struct holding *holding = history ? blame_next(&sharing->walk, history, &ns) : NULL;

	if (!holding)
		return 1;
	add_share(sharing, &holding->holder, ns);
	return 0;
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
	struct sharing *sharing = sharing_at(!now);
	const struct history *history = blame_histories_at(cpu);
	struct untaken_waits *untaken = untaken_waits_at(slot);
	const u64 *start = blame_starts_at(slot);
	u64 ns;

	if (!process || !sharing || !untaken || !start || !history || !holder)
		return 0;
	sharing->boundary = READ_ONCE(state.boundary);
	sharing->key.process = process->who;
	sharing->key.view = VIEW_BLAME;
	sharing->key.has_peer = true;
	sharing->unknown = unknown_holder();
	sharing->slot = slot;
	sharing->which = !now;
	/* No share is pending between two waits, so the first place is free. */
	ns = take_unshared(sharing, untaken->throttled_ns);
	if (ns && !process->anonymous) {
		sharing->pending[0] =
			(struct holding){ .holder.who.tgid = THROTTLED_TGID, .ns = ns };
		flush_share(sharing->which, 0);
	}
	ns = take_unshared(sharing, untaken->free_ns);
	if (!ns)
		return 0;
	if (process->anonymous) {
		lose(view_loss(VIEW_BLAME));
		return 1;
	}
	sharing->walk = blame_walk_of(ns, *start, process->who, process->threads);
	if (config.draws_holders)
		blame_draw_if_long(&sharing->walk, history, bpf_get_prandom_u32());
	sharing->cpu = cpu;
	add_share(sharing, holder,
		  blame_begin(&sharing->walk, history, holder, now ? now : bpf_ktime_get_ns()));
	bpf_loop(HISTORY_SIZE, share_next_holding, &sharing, 0);
	add_share(sharing, &sharing->unknown, sharing->walk.ns);
	for (int i = 0; i < PENDING_SHARES; i++)
		flush_share(sharing->which, i);
	return 1;
}

__noinline int blame_begin_wait(u32 slot, u32 cpu)
{
	struct history *history = blame_histories_at(cpu);
	u64 *start = blame_starts_at(slot);

	if (start && history)
		*start = history_seal(history);
	return 0;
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
 * good.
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
	struct core_thread *thread;

	if (!history)
		return 0;
	/* If prev's switch-in was hidden, the history still ends with the holder before it. */
	if (leaving >= 0) {
		if (has_wait_cursor(threads_at(leaving)))
			feed_checkpoint(leaving, cpu, prev->sched_info.run_delay, 0, now);
		share_wait(leaving, cpu, &history->current, now);
	}
	history->current = holder_of(prev);
	thread = threads_at(arriving);
	if (thread) {
		note_throttling(thread, next, open_wait(next), 0);
		feed_checkpoint(arriving, cpu, next->sched_info.run_delay, open_wait(next), now);
		share_wait(arriving, cpu, &history->current, now);
	}
	history_close(history, now);
	history->current = holder_of(next);
	if ((u8)args[0] || prev->__state == TASK_RUNNING) /* it was preempted */
		blame_begin_wait(leaving, cpu);
	return 0;
}

SEC("?tp_btf/sched_wakeup")
int blame_wakeup(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	int slot = maybe_member(task) && !task_on_cpu(task) ? member_slot(task) : SLOT_MISSING;

	return slot >= 0 && feed_wakeup(slot, task, false) ?
		       blame_begin_wait(slot, task_cpu(task)) :
		       0;
}

/* Runs after the core's on_new_task(), which has added the thread and fed its wake-up. */
SEC("?tp_btf/sched_wakeup_new")
int blame_new_task(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];

	return maybe_member(task) ? blame_begin_wait(thread_known(task), task_cpu(task)) : 0;
}

SEC("?tp_btf/sched_migrate_task")
int blame_migration(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];
	int slot = member_slot(task);
	struct core_thread *thread = threads_at(slot);
	u32 destination = (u32)args[1];
	u64 now;

	if (!thread)
		return 0;
	now = bpf_ktime_get_ns();
	/*
	 * A queued task has left its old queue by now, so run_delay has its wait there. A sleeper's
	 * run_delay can grow too, and is no wait: see bpf/kernel/wakeups.bpf.h.
	 */
	if (task->__state == TASK_RUNNING) {
		note_throttling(thread, task, 0, 0);
		feed_queued(slot, (struct sched_event){ .kind = ON_MIGRATION,
							.cpu = destination,
							.time = now,
							.run_delay = task->sched_info.run_delay });
	}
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
