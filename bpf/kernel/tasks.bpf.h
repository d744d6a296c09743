/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How processes and threads enter the tables, and are found there. */
#pragma once

#include "bpf/kernel/budget.bpf.h"
#include "bpf/kernel/runtimes.bpf.h"
#include "bpf/kernel/spent.bpf.h"

/* The core's only calls to the views. bpf/views/callbacks.bpf.h defines them. */
int views_on_new_thread(u32 slot);		     /* a new thread's record has been filled */
int views_on_joining_exec(u32 slot, u64 now);	     /* an exec has made the caller a member */
int views_on_span_sleep(u32 slot, u32 kind, u64 ns); /* a sleep has been added to the spans */

/* What a thread's cells have been given, and a view with NEEDS_WAKEUPS has not taken yet. */
struct untaken_waits {
	u64 free_ns[2]; /* by buffer: the part that was not throttled */
	u64 throttled_ns[2];
};

ARRAY(untaken_waits, struct untaken_waits) /* by thread slot */

#define KEY_LOW_BITS 40
#define TASK_ADDRESS_SHIFT 10
#define NO_CPU 0xffff

static __always_inline u64 key_of(u32 tgid, u64 unique)
{
	return (u64)tgid << KEY_LOW_BITS | (unique & ((1ULL << KEY_LOW_BITS) - 1));
}

/* A thread that execs takes over its leader's start time, so the key never changes. */
static __always_inline u64 process_key(const struct task_struct *task)
{
	return key_of(task->tgid, task->group_leader->start_time);
}

/* A thread's id changes when it execs, but its task_struct, of over 1 KiB, stays where it is. */
static __always_inline u64 thread_key(const struct task_struct *task)
{
	return key_of(task->tgid, address_of(task) >> TASK_ADDRESS_SHIFT);
}

/*
 * Successive threads often get the same task_struct address, and so the same key. While their slots
 * wait for the loader, they would soon fill every slot that one key can use. The stack canary
 * spreads them out: it is random, and lasts across an exec.
 */
static __always_inline u64 thread_salt(const struct task_struct *task)
{
	return config.threads && bpf_core_field_exists(task->stack_canary) ? task->stack_canary : 0;
}

static __always_inline int thread_known(const struct task_struct *task)
{
	return slot_find(TABLE_THREADS, thread_key(task), thread_salt(task));
}

static __always_inline int thread_known_fast(const struct task_struct *task)
{
	return slot_find_fast(TABLE_THREADS, thread_key(task), thread_salt(task));
}

struct upid_copy {
	int nr;
	u64 ns;
};

static __always_inline long read_upid(struct upid_copy *out, const struct pid *pid, u32 level)
{
	const char *numbers = (const char *)pid + bpf_core_field_offset(struct pid, numbers);

	return bpf_probe_read_kernel(out, sizeof(*out), numbers + level * sizeof(*out));
}

/* A thread's id as procstat's PID namespace sees it, or 0 outside that. */
static __noinline u32 visible_id(const struct task_struct *task)
{
	struct upid_copy upid;
	const struct pid *pid;

	if (!config.nested)
		return task->pid;
	pid = BPF_CORE_READ(task, thread_pid);
	if (BPF_CORE_READ(pid, level) < state.own_level || read_upid(&upid, pid, state.own_level))
		return 0;
	return upid.ns == state.own_namespace ? upid.nr : 0;
}

static __always_inline struct identity identity_of(const struct task_struct *task)
{
	return (struct identity){
		.birth = task->group_leader->start_time,
		.tgid = task->tgid,
		.pid = config.nested ? visible_id(task->group_leader) : task->tgid,
	};
}

/* The slot of @task's process, whether it is a member or only used to be one. */
static __always_inline int process_find(const struct task_struct *task)
{
	return maybe_member(task) ? slot_find(TABLE_PROCESSES, process_key(task), 0) : SLOT_MISSING;
}

static __always_inline bool is_member(const struct core_process *process)
{
	return process && process->window.until == WINDOW_OPEN;
}

/* Whether only --downstream makes it a member. It then stays one, and so do its children. */
static __always_inline bool is_downstream(const struct core_process *process)
{
	return config.downstream && process && process->depth;
}

static __always_inline bool task_is_downstream(const struct task_struct *task)
{
	return config.downstream && is_downstream(processes_at(process_find(task)));
}

/* Only the target's own processes keep a run going. */
static __always_inline void process_set_depth(struct core_process *process, u32 depth)
{
	if (!__sync_lock_test_and_set(&process->depth, depth) != !depth)
		__sync_fetch_and_add(&state.joined, depth ? -1 : 1);
}

/* Drops a reference. The last one goes after the last switch of the last thread. */
__noinline int process_put(u32 slot)
{
	struct core_process *process = processes_at(slot);

	if (!process || __sync_fetch_and_add(&process->refs, -1) != 1)
		return 0;
	process->ended = bpf_ktime_get_ns();
	__sync_fetch_and_add(filter_of(process->who.tgid), -1);
	if (!is_downstream(process))
		count(&state.ended);
	if (process->anonymous)
		slot_set(TABLE_PROCESSES, slot, KEY_FREE);
	else
		slot_hand_over(TABLE_PROCESSES, slot);
	return 0;
}

static __always_inline bool process_get(struct core_process *process)
{
	for (int attempt = 0; attempt < 8; attempt++) {
		u32 refs = READ_ONCE(process->refs);

		if (!refs)
			break;
		if (__sync_val_compare_and_swap(&process->refs, refs, refs + 1) == refs)
			return true;
	}
	return false;
}

/*
 * Notes the exit of a process that has no live thread. Several threads can each see that they were
 * the last. This returns true to only one of them, which must then call process_put().
 */
static __always_inline bool process_exit(struct core_process *process,
					 const struct task_struct *task)
{
	const struct signal_struct *signal = task->signal;

	if (signal->live.counter)
		return false;
	process->wait_status = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code :
								   task->group_leader->exit_code;
	if (__sync_lock_test_and_set(&process->exited, 1))
		return false;
	if (!is_downstream(process))
		count(&state.exited);
	return true;
}

/* Makes a member of a process that is not in the table. Returns its slot, or a negative number. */
static __noinline int process_add_at(const struct task_struct *task, u64 now, u32 depth)
{
	u64 key = process_key(task);
	struct core_process *process;
	int slot;

	if (!task->tgid || (u32)task->tgid == state.own_tgid || !task->signal->live.counter)
		return SLOT_MISSING;
	/* The reader is a part of procstat: a child that runs the same executable. */
	if ((u32)task->real_parent->tgid == state.own_tgid && task->flags & PF_FORKNOEXEC &&
	    task->mm->exe_file == task->real_parent->mm->exe_file)
		return SLOT_MISSING;
	slot = slot_reserve(TABLE_PROCESSES, key, 0, false);
	process = processes_at(slot);
	if (!process) {
		if (slot == SLOT_MISSING)
			lose(LOSS_PROCESSES);
		return SLOT_MISSING;
	}
	process->window = (struct window){ now, WINDOW_OPEN };
	process->who = identity_of(task);
	process->parent = identity_of(task->real_parent);
	process->comm = task_comm(task->group_leader);
	process->joined = now;
	process->earlier_ns = 0;
	process->ended = 0;
	process->refs = 1;
	process->depth = depth;
	process->exited = 0;
	process->threads = process->owned_threads = 0;
	runtime_begin(process, NULL);
	process->anonymous = loader_is_behind(TABLE_PROCESSES);
	if (process->anonymous)
		lose(LOSS_PROCESSES);
	if (!is_downstream(process))
		count(&state.joined);
	__sync_fetch_and_add(filter_of(task->tgid), 1);
	slot_set(TABLE_PROCESSES, slot, key);
	/* The process may have passed the exit hook on another CPU just now. */
	if (process_exit(process, task))
		process_put(slot);
	return slot;
}

static __always_inline int process_add(const struct task_struct *task, u64 now)
{
	return process_add_at(task, now, 0);
}

static __always_inline u32 thread_owner(struct core_process *process, u32 process_slot, u32 slot)
{
	if (process->anonymous)
		return NO_OWNER;
	if (!config.threads)
		return key_index(TABLE_PROCESSES, process_slot);
	if (loader_is_behind(TABLE_THREADS)) {
		lose(LOSS_THREADS);
		return key_index(TABLE_PROCESSES, process_slot);
	}
	__sync_fetch_and_add(&process->owned_threads, 1);
	return key_index(TABLE_THREADS, slot);
}

/* A new thread's life begins now, at its first wake-up. Any other's began with its process's. */
static __always_inline u64 thread_birth(const struct task_struct *task)
{
	return task->pid != task->tgid && !task->sched_info.pcount ? bpf_ktime_get_ns() : 0;
}

/* Clears what the tables that only some runs have still hold of the slot's last thread. */
__noinline int clear_side_tables(u32 slot)
{
	struct call_stack *stack = config.clocks ? thread_stacks_at(slot) : NULL;
	struct untaken_waits *untaken = config.wakeups ? untaken_waits_at(slot) : NULL;

	if (stack)
		stack->depth = 0;
	if (untaken)
		*untaken = (struct untaken_waits){ 0 };
	span_note_open_sleep(slot, 0, 0);
	return views_on_new_thread(slot);
}

static __always_inline void thread_fill(struct core_thread *thread, u32 slot,
					const struct task_struct *task,
					const struct core_process *process)
{
	u64 born = member_clock(process, thread_birth(task));

	__builtin_memset(thread, 0, sizeof(*thread));
	thread->left_at = thread->arrived_at = thread->settled_at = thread->sleep.cursor = born;
	thread->sleep.period = (u32)process->window.since;
	thread->sleep.kind = task->sched_info.pcount ? KIND_UNSEEN : KIND_RUNNABLE;
	thread->usage = usage_of(task);
	thread->cell_cpu = NO_CPU;
	thread->tid = visible_id(task);
	thread->global_tid = task->pid;
	thread->comm = task_comm(task);
	clear_side_tables(slot);
}

/* Fills and publishes a slot, which takes over the caller's reference to the process. */
static __always_inline int thread_enter(int slot, const struct task_struct *task,
					struct core_process *process, u32 process_slot)
{
	struct core_thread *thread = threads_at(slot);

	if (!thread)
		return slot;
	thread_fill(thread, slot, task, process);
	thread->process = process_slot;
	thread->owner = thread_owner(process, process_slot, slot);
	__sync_fetch_and_add(&process->threads, 1);
	/* While the caller was preempted, the thread may have been added and even have ended. */
	if (thread_known(task) < 0 && !task->exit_state &&
	    key_publish(slot_key(TABLE_THREADS, slot), thread_key(task)))
		return slot;
	__sync_fetch_and_add(&process->threads, -1);
	if (thread->owner == key_index(TABLE_THREADS, slot))
		__sync_fetch_and_add(&process->owned_threads, -1);
	slot_set(TABLE_THREADS, slot, KEY_FREE);
	return SLOT_CONTESTED;
}

/* Adds a member's thread that was not in the table. Returns its slot, or a negative number. */
static __noinline int thread_add(const struct task_struct *task, bool insists)
{
	int process_slot = task->exit_state ? SLOT_MISSING : process_find(task), slot;
	struct core_process *process = processes_at(process_slot);

	if (!is_member(process) || !process_get(process))
		return SLOT_MISSING;
	slot = slot_reserve(TABLE_THREADS, thread_key(task), thread_salt(task), insists);
	slot = thread_enter(slot, task, process, process_slot);
	if (slot >= 0)
		return slot;
	process_put(process_slot);
	if (slot == SLOT_CONTESTED) {
		slot = thread_known(task);
		if (!insists) /* a hook is adding it */
			return slot;
	}
	if (slot < 0)
		lose(LOSS_THREADS);
	return slot;
}

/* Threads are added when first seen, so a process of any size joins at once. */
static __always_inline int thread_slot(const struct task_struct *task)
{
	int slot = thread_known(task);

	return likely(slot >= 0) ? slot : thread_add(task, true);
}

/* The same for the hot path. It takes longer to verify. */
static __always_inline int thread_slot_fast(const struct task_struct *task)
{
	int slot = thread_known_fast(task);

	return likely(slot >= 0) ? slot : thread_add(task, true);
}

/* Like thread_slot(), but negative unless @task's process is a member now. */
static __always_inline int member_slot(const struct task_struct *task)
{
	int slot = maybe_member(task) ? thread_slot(task) : SLOT_MISSING;

	return is_member(process_of(threads_at(slot))) ? slot : SLOT_MISSING;
}

/* If @task is running, asks the loader to interrupt its CPU at the next boundary. */
static __always_inline void note_if_running(struct task_struct *task)
{
	struct core_cpu *cpu = task_on_cpu(task) ? cpus_at(task_cpu(task)) : NULL;

	if (cpu)
		cpu->member_seen = true;
}
