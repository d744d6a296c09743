/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks of --blame: each CPU's history, and laying members' waits over it. */
#ifndef BPF_KERNEL_BLAME_BPF_H
#define BPF_KERNEL_BLAME_BPF_H

#include "bpf/kernel/sums.bpf.h"
#include "bpf/kernel/snapshot.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct history);
} histories SEC(".maps");

#define HELD_BACK 4

/* The shares of one wait, of which a few are held back so that a holder's turns cost one update. */
struct sharing {
	struct blame_walk walk;
	struct identity waiter;
	u64 boundary;
	u64 after_boundary_ns; /* how much of the wait is still to go to the buffer after the
				  boundary */
	u32 cpu;
	struct turn held[HELD_BACK];
};

static __always_inline struct history *history_at(u32 cpu)
{
	return bpf_map_lookup_elem(&histories, &cpu);
}

__noinline int release_share(struct sharing *sharing, struct turn *turn)
{
	struct sum_value share;
	struct sum_key key;

	if (!sharing || !turn || !turn->ns)
		return 0;
	key = (struct sum_key){ .process = sharing->waiter,
				.peer = turn->holder.who,
				.view = VIEW_BLAME,
				.has_peer = true };
	share = (struct sum_value){ min_u64(turn->ns, sharing->after_boundary_ns),
				    turn->holder.comm };
	sharing->after_boundary_ns -= share.sum;
	if (share.sum)
		sum_add(sharing->boundary & BOUNDARY_BUFFER, &key, &share);
	share.sum = turn->ns - share.sum;
	if (share.sum)
		sum_add(~sharing->boundary & BOUNDARY_BUFFER, &key, &share);
	turn->ns = 0;
	return 0;
}

__noinline int hold_share(struct sharing *sharing, const struct holder *holder, u64 ns)
{
	struct turn *held;

	if (!sharing || !holder || !ns)
		return 0;
	held = &sharing->held[holder->who.tgid % HELD_BACK];
	if (!same_holder(&held->holder, holder))
		release_share(sharing, held);
	if (!held->ns)
		held->holder = *holder;
	/* The CPU went to the waiter just as its holder was being read. */
	if (sharing->walk.alone && held->holder.who.tgid == sharing->walk.alone)
		held->holder = (struct holder){ .who.tgid = UNKNOWN_TGID };
	held->ns += ns;
	return 0;
}

/* Returns 1 once there is no turn left. */
__noinline int share_next_turn(struct sharing *sharing)
{
	struct history *history = sharing ? history_at(sharing->cpu) : NULL;
	const struct turn *turn;
	u64 ns = 0;

	turn = history ? blame_next(&sharing->walk, history, &ns) : NULL;
	if (turn)
		hold_share(sharing, &turn->holder, ns);
	return !turn;
}

static long share_step(u32 unused, struct sharing **sharing)
{
	return stop_if(share_next_turn(*sharing));
}

/* The hooks have interrupts off and use the first. The loader's program can be cut into. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, u32);
	__type(value, struct sharing);
} sharings SEC(".maps");

static __always_inline u64 take_unblamed(struct core_extra *extra, u64 buffer)
{
	u64 *ns = &extra->unblamed_ns[buffer & BOUNDARY_BUFFER];

	return READ_ONCE(*ns) ? __sync_lock_test_and_set(ns, 0) : 0;
}

/*
 * Shares out, over the history of @cpu, the wait that has been charged to the thread in @slot and
 * to no holder yet. The loader's program passes 0 as @now. Returns whether there was such a wait.
 */
__noinline int share_wait(u32 slot, u32 cpu, u64 now)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;
	struct sharing *sharing = bpf_map_lookup_elem(&sharings, &(u32){ !now });
	struct holder unknown = { .who.tgid = UNKNOWN_TGID };
	const struct history *history = history_at(cpu);
	struct core_extra *extra = extras_at(slot);
	u64 ns;

	if (!process || !sharing || !extra || !history)
		return 0;
	sharing->boundary = READ_ONCE(state.boundary);
	sharing->after_boundary_ns = take_unblamed(extra, sharing->boundary);
	ns = sharing->after_boundary_ns + take_unblamed(extra, ~sharing->boundary);
	if (!ns)
		return 0;
	if (process->anonymous) {
		lose(view_loss(VIEW_BLAME));
		return 1;
	}
	sharing->walk =
		(struct blame_walk){ ns, extra->first_turn,
				     .alone = process->threads == 1 ? process->who.tgid : 0 };
	sharing->waiter = process->who;
	sharing->cpu = cpu;
	hold_share(sharing, &history->current,
		   blame_begin(&sharing->walk, history, now ? now : bpf_ktime_get_ns()));
	bpf_loop(HISTORY_TURNS, share_step, &sharing, 0);
	hold_share(sharing, &unknown, sharing->walk.ns);
	for (int i = 0; i < HELD_BACK; i++)
		release_share(sharing, &sharing->held[i]);
	return 1;
}

struct waiter {
	int slot;
	struct core_extra *extra; /* NULL if the task is no member */
	u64 since;
};

static __always_inline struct waiter waiter_at(int slot)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;

	if (!is_member(process))
		return (struct waiter){ slot };
	return (struct waiter){ slot, extras_at(slot), process->window.since };
}

static __always_inline struct waiter waiter_of(const struct task_struct *task)
{
	return waiter_at(maybe_member(task) ? thread_slot(task) : SLOT_MISSING);
}

/* Charges a thread's wait so far to its cell on @cpu. The arguments are claim_wait()'s. */
__noinline int charge_waiter(u32 slot, u32 cpu, u64 finished, u64 open, u64 now)
{
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;
	struct core_cell *cell;
	u64 ns;

	if (!thread || !process)
		return 0;
	ns = claim_wait(&thread->wait, process->window.since, finished, open, now);
	if (!ns)
		return 0;
	cell = cells_at(thread->cpu == cpu ? thread->cell : (u32)cell_for(thread->owner, cpu));
	if (cell)
		charge_wait(slot, cell, ns, now);
	return 0;
}

static __always_inline void begin_wait(struct core_extra *extra, u32 cpu)
{
	struct history *history = history_at(cpu);

	if (history)
		extra->first_turn = history_seal(history);
}

static __always_inline struct holder holder_of(const struct task_struct *task)
{
	if (!task->tgid)
		return (struct holder){ 0 };
	return (struct holder){ identity_of(task), task_comm(task->group_leader) };
}

/*
 * Shares out the wait before a switch-in that the kernel hid. The history still names the task that
 * held the CPU before that switch.
 */
static __always_inline void settle_hidden_wait(const struct task_struct *task, struct waiter waiter,
					       u32 cpu, u64 now)
{
	const struct core_thread *thread = threads_at(waiter.slot);

	if (thread && thread->wait.since == waiter.since)
		charge_waiter(waiter.slot, cpu, task->sched_info.run_delay, 0, now);
	share_wait(waiter.slot, cpu, now);
}

/* Runs before on_switch(), which frees the slot of a thread that leaves its CPU for good. */
SEC("tp_btf/sched_switch")
int on_turn(const u64 *args)
{
	const struct task_struct *prev = (const struct task_struct *)args[1];
	const struct task_struct *next = (const struct task_struct *)args[2];
	struct waiter leaving = waiter_of(prev), arriving = waiter_of(next);
	u32 cpu = bpf_get_smp_processor_id();
	struct history *history = history_at(cpu);
	u64 now = bpf_ktime_get_ns();

	if (!history)
		return 0;
	if (leaving.extra)
		settle_hidden_wait(prev, leaving, cpu, now);
	history->current = holder_of(prev);
	if (arriving.extra) {
		charge_waiter(arriving.slot, cpu, next->sched_info.run_delay, open_wait(next), now);
		share_wait(arriving.slot, cpu, now);
		arriving.extra->first_turn = 0;
	}
	history_close(history, now);
	history->current = holder_of(next);
	if (!leaving.extra)
		return 0;
	leaving.extra->first_turn = 0;
	if ((u8)args[0] || prev->__state == TASK_RUNNING)
		begin_wait(leaving.extra, cpu);
	return 0;
}

static __always_inline int on_woken(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];
	struct waiter waiter = waiter_of(task);
	struct core_thread *thread = threads_at(waiter.slot);

	if (!waiter.extra || !thread)
		return 0;
	/* A task can be woken while it is still in a queue. */
	if (!waiter.extra->first_turn)
		begin_wait(waiter.extra, task->thread_info.cpu);
	/* Its earlier waits are not the run's, but this one is, wherever it is moved to. */
	if (thread->wait.since != waiter.since)
		thread->wait = (struct wait_claim){ task->sched_info.run_delay + open_wait(task),
						    waiter.since };
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(const u64 *args)
{
	return on_woken(args);
}

SEC("tp_btf/sched_wakeup_new")
int on_first_wakeup(const u64 *args)
{
	return on_woken(args);
}

/* A task that is moved from one queue to another has left the first, and run_delay shows it. */
SEC("tp_btf/sched_migrate_task")
int on_migration(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];
	struct waiter waiter = waiter_of(task);
	u32 destination = (u32)args[1];
	u64 now;

	if (!waiter.extra)
		return 0;
	now = bpf_ktime_get_ns();
	/* A sleeper's run_delay can grow too: see sleepers.bpf.h. */
	if (task->__state == TASK_RUNNING)
		charge_waiter(waiter.slot, destination, task->sched_info.run_delay, 0, now);
	if (share_wait(waiter.slot, task->thread_info.cpu, now) || waiter.extra->first_turn)
		begin_wait(waiter.extra, destination);
	return 0;
}

/* Shares out the waits that have been charged at the boundary. */
SEC("iter/task")
int visit_waiters(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct waiter waiter;

	if (!task || !maybe_member(task))
		return 0;
	waiter = waiter_at(thread_known(task));
	if (share_wait(waiter.slot, task->thread_info.cpu, 0) && waiter.extra && is_waiting(task))
		begin_wait(waiter.extra, task->thread_info.cpu);
	return 0;
}

/* Runs on each CPU at the start. */
SEC("raw_tp")
int open_history(const void *unused)
{
	struct history *history = history_at(bpf_get_smp_processor_id());

	if (history && !history->since) {
		history->current = holder_of(current_task());
		history->since = bpf_ktime_get_ns();
	}
	return 0;
}

#endif
