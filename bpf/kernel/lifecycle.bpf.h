/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The cold hooks: forks, renames, execs and cgroup moves decide membership and feed the log. */
#pragma once

#include "bpf/kernel/args.bpf.h"
#include "bpf/kernel/cgroup.bpf.h"
#include "bpf/kernel/slices.bpf.h"

/* What an exec has overwritten by the time its tracepoint fires. */
struct before_exec {
	union comm comm;
	u64 call;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct before_exec);
} before_execs SEC(".maps");

static __always_inline void event_begin(struct core_event *event, enum core_event_kind kind,
					const struct task_struct *task, u64 now)
{
	*event = (struct core_event){ .kind = kind, .time = now };
	event->who = identity_of(task);
	event->comm = task_comm(task->group_leader);
}

/* Begins a new membership period for a process that had left the target. */
static __always_inline void rejoin(struct core_process *process, u64 now)
{
	struct window last = process->window;
	u64 started = READ_ONCE(state.started);

	WRITE_ONCE(process->window.since, now);
	if (started)
		process->earlier_ns += sat_sub(last.until, max_u64(last.since, started));
	WRITE_ONCE(process->window.until, WINDOW_OPEN);
}

/*
 * Applies a change to @task's process, and returns whether it is a member afterwards. Slices are
 * left to the hooks that run with interrupts off: the process's window tells them which time
 * counts.
 */
static __noinline bool apply_change(struct task_struct *task, enum member_change change,
				    bool selected, u64 now)
{
	struct core_process *process = processes_at(process_find(task));
	bool was = is_member(process), is = member_after(&config.rule, change, was, selected);

	if (is_downstream(process)) {
		if (selected)
			process_set_depth(process, 0);
		return true;
	}
	if (is == was)
		return is;
	/* From inside a PID namespace, no boundary can see where a task outside it is running. */
	if (config.nested)
		note_if_running(task);
	if (is)
		ask_for_socket_scan();
	if (!process)
		return process_add(task, now) >= 0;
	if (was) {
		process->window.until = now;
		return false;
	}
	advance_interruptibly(EDGE_NONE); /* charges the rest of its last membership period */
	rejoin(process, now);
	return true;
}

/* A start that the log has no room for still counts in the summary. */
__noinline int lose_start(u32 call, u32 thread)
{
	lose(LOSS_EVENTS);
	if (READ_ONCE(state.started))
		count(&state.unlogged.counts[masked_index(call, 8)][masked_index(thread, 2)]);
	return 0;
}

/* @parent may be NULL. Returns whether the child is a member. */
static __always_inline bool add_child(struct task_struct *child, const struct core_process *parent,
				      u64 now, u32 depth)
{
	struct core_process *process = processes_at(process_add_at(child, now, depth));

	if (process)
		runtime_begin(process, parent);
	return process;
}

/*
 * The parent wakes each new task exactly once. That includes the threads that the kernel makes for
 * it, which sched_process_fork leaves out. Interrupts are off, so this hook is never preempted or
 * skipped.
 */
SEC("tp_btf/sched_wakeup_new")
int on_new_task(const u64 *args)
{
	struct task_struct *parent = current_task(), *child = (struct task_struct *)args[0];
	const struct core_process *process = processes_at(process_find(parent));
	bool member = is_member(process);
	u32 depth = is_downstream(process) ? process->depth : 0;
	bool own = member && !depth;
	bool thread = child->pid != child->tgid, child_member = thread && member;
	u64 now = bpf_ktime_get_ns();
	struct core_event event;
	enum spawn_call call;

	if (!thread) {
		own = member_after(&config.rule, CHANGE_FORK, own,
				   member_child_named(&config.rule, task_comm(child), own) ||
					   in_cgroup(child));
		if (own || depth)
			child_member = add_child(child, process, now, own ? 0 : depth);
	}
	if (child_member)
		feed_wakeup(thread_slot(child), child, true);
	if (child_member && !member)
		ask_for_socket_scan();
	if (!member)
		return 0;

	event_begin(&event, CORE_SPAWN, parent, now);
	call = task_call(parent);
	if (spawn_call_is_fork(call) &&
	    !(child->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)))
		event.call = call;
	event.thread = thread;
	event.child_member = child_member && !thread;
	if (thread)
		event.child.pid = visible_id(child);
	else
		event.child = identity_of(child);
	if (bpf_ringbuf_output(&events, &event, sizeof(event), 0))
		lose_start(event.call, event.thread);
	return 0;
}

/*
 * Takes this CPU's lock on a scratch buffer, or counts a loss and returns false. Today's kernels
 * skip a hook while another run of it is preempted on the CPU. On a kernel that ran it anyway, the
 * lock would give the same counted loss instead of garbled text.
 */
static __always_inline bool lock_scratch(enum core_lock lock)
{
	if (cpu_try_lock(this_cpu(), lock))
		return true;
	lose(LOSS_HOOKS);
	return false;
}

/* Called at task_rename, which an exec fires while the task still has its old name. */
static __always_inline void save_before_exec(void)
{
	struct task_struct *task = current_task();
	struct before_exec *before;

	if (!task_in_execve(task) ||
	    (!config.rule.name_count && !maybe_member(task) && !state.command_pid))
		return;
	before = bpf_task_storage_get(&before_execs, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (before) {
		before->comm = task_comm(task);
		before->call = task_call(task);
	}
}

SEC("?tracepoint")
int on_rename_perf(const void *unused)
{
	save_before_exec();
	return 1;
}

SEC("tp_btf/task_rename")
int on_rename(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	union comm comm = {};
	bool named;

	if (task_in_execve(current_task())) {
		if (!config.perf_hooks)
			save_before_exec();
		return 0;
	}
	if (config.rule.kind != TARGET_NAME || config.locked_down || task->pid != task->tgid ||
	    !lock_scratch(LOCK_RENAME_SCRATCH))
		return 0;
	bpf_probe_read_kernel_str(comm.text, sizeof(comm), (const void *)args[1]);
	named = current_named(comm, SCRATCH_RENAME);
	cpu_unlock(this_cpu(), LOCK_RENAME_SCRATCH);
	if (named)
		apply_change(task, CHANGE_RENAME, true, bpf_ktime_get_ns());
	return 0;
}

static __always_inline bool selected_by_exec(const struct task_struct *task)
{
	if (config.rule.kind != TARGET_COMMAND)
		return current_named(task_comm(task), SCRATCH_EXEC);
	if (!state.command_pid || visible_id(task) != state.command_pid)
		return false;
	state.command_pid = 0;
	return true;
}

static __always_inline void take_exec(void)
{
	struct task_struct *task = current_task();
	struct scratch *scratch = scratch_at(SCRATCH_EXEC);
	struct core_process *process = processes_at(process_find(task));
	struct core_thread *thread = process ? threads_at(thread_known(task)) : NULL;
	bool was = is_member(process), is;
	u64 now = bpf_ktime_get_ns();
	const struct before_exec *before;

	if (process)
		runtime_begin(process, NULL);
	/* An exec can take a process into or out of the target, so settle what came before. */
	if (config.rule.kind == TARGET_NAME)
		budget_catch_up_current(thread, now);
	is = apply_change(task, CHANGE_EXEC, selected_by_exec(task), now);
	if (is && !was)
		views_on_joining_exec(running_slots(task).thread, now);
	if (is && process)
		process->comm = task_comm(task);
	if (is && thread) {
		thread->tid = visible_id(task);
		thread->global_tid = task->pid;
	}
	if (!scratch || (!was && !is && !config.rule.name_count))
		return;

	event_begin(&scratch->event, CORE_EXEC, task, now);
	scratch->event.mention = !was && !is;
	scratch->event.call = CALL_EXECVE;
	before = bpf_task_storage_get(&before_execs, task, NULL, 0);
	if (before) {
		scratch->event.comm = before->comm;
		if (before->call == CALL_EXECVEAT)
			scratch->event.call = CALL_EXECVEAT;
		/* A member that leaves keeps the name that it had as one. */
		if (was && !is && process)
			process->comm = before->comm;
		bpf_task_storage_delete(&before_execs, task);
	}
	process = processes_at(process_find(task));
	scratch->event.anonymous = process && process->anonymous;
	read_path(scratch, task->mm->env_end); /* see file_has_name() */
	read_new_args(task->mm->arg_start, task->mm->arg_end);
	send_exec(scratch);
}

static __always_inline void lock_and_take_exec(void)
{
	if (!lock_scratch(LOCK_EXEC_SCRATCH))
		return;
	take_exec();
	cpu_unlock(this_cpu(), LOCK_EXEC_SCRATCH);
}

PREEMPTIBLE_HOOK(on_exec, sched_process_exec, lock_and_take_exec(), lock_and_take_exec())

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[2];

	apply_change(task, CHANGE_CGROUP, in_cgroup(task), bpf_ktime_get_ns());
	return 0;
}

static __always_inline void log_failure(struct task_struct *task, enum spawn_call call, int error,
					bool member)
{
	struct scratch *scratch = scratch_at(SCRATCH_FAILED);
	const struct pt_regs *regs = task_regs(task);
	enum syscall_abi abi = syscall_abi(task);
	bool at = call == CALL_EXECVEAT;

	if (!scratch)
		return;
	event_begin(&scratch->event, CORE_SPAWN, task, bpf_ktime_get_ns());
	scratch->event.call = call;
	scratch->event.value = error;
	if (spawn_call_is_fork(call)) {
		send(&scratch->event, sizeof(scratch->event));
		return;
	}
	scratch->event.kind = CORE_EXEC;
	scratch->event.mention = !member;
	read_path(scratch, at ? syscall_arg(regs, abi, 1) : syscall_arg(regs, abi, 0));
	read_refused_args(at ? syscall_arg(regs, abi, 2) : syscall_arg(regs, abi, 1),
			  abi_is_32_bit(abi) || syscall_number(regs) & X32_BIT);
	send_exec(scratch);
}

static __always_inline void take_failure(long result)
{
	int error = syscall_errno(result);
	struct task_struct *task;
	enum spawn_call call;
	bool member;

	if (!error)
		return;
	task = current_task();
	call = task_call(task);
	if (call == CALL_NONE)
		return;
	member = is_member(processes_at(process_find(task)));
	if (!member && !(spawn_call_is_exec(call) && config.rule.name_count))
		return;
	/* The launcher's own attempts are not the command's. */
	if (state.command_pid && visible_id(task) == state.command_pid)
		return;
	if (!lock_scratch(LOCK_FAILED_SCRATCH))
		return;
	log_failure(task, call, error, member);
	cpu_unlock(this_cpu(), LOCK_FAILED_SCRATCH);
}

/* Loaded for --failed only: any syscall tracepoint slows every system call on the machine. */
PREEMPTIBLE_HOOK(on_failure, sys_exit, take_failure((long)args[1]),
		 take_failure(recorded_result(record)))
