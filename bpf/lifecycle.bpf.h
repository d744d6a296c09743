/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The cold hooks: forks, renames, execs, cgroup moves and exits decide membership and feed the log.
 */
#ifndef BPF_LIFECYCLE_BPF_H
#define BPF_LIFECYCLE_BPF_H

#include "bpf/args.bpf.h"
#include "bpf/syscalls.bpf.h"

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

/*
 * Applies a change to @task's process, and says whether it is a member afterwards. Slices are left
 * to the hooks that run with interrupts off: the window tells them which time counts.
 */
static __noinline bool apply_change(const struct task_struct *task, enum member_change change,
				    bool selected, u64 now)
{
	struct core_process *process = processes_at(process_find(task));
	bool was = is_member(process), is = member_after(&config.rule, change, was, selected);

	if (is == was)
		return is;
	if (!process)
		return process_add(task, now) >= 0;
	if (was) {
		process->window.until = now;
		return false;
	}
	step_interruptible(EDGE_NONE); /* what is left of its last spell */
	WRITE_ONCE(process->window.since, now);
	WRITE_ONCE(process->window.until, WINDOW_OPEN);
	count(&state.spells);
	return true;
}

/*
 * A new thread has not run or waited yet, so all that the kernel counts for it is ours to charge.
 */
static __always_inline void thread_born(const struct task_struct *task)
{
	struct core_thread *thread = thread_of(task);
	const struct core_process *process = thread ? processes_at(thread->process) : NULL;

	if (process)
		thread->wait = (struct wait_claim){ 0, process->window.since };
}

/* This fires for threads that the kernel makes as well, which sched_process_fork does not. */
SEC("tp_btf/task_newtask")
int on_new_task(const u64 *args)
{
	struct task_struct *parent = current_task(), *child = (struct task_struct *)args[0];
	bool member = is_member(processes_at(process_find(parent)));
	bool thread = args[1] & CLONE_THREAD, child_member = thread && member;
	u64 now = bpf_ktime_get_ns();
	struct core_event event;
	enum spawn_call call;

	if (!thread && member_after(&config.rule, CHANGE_FORK, member,
				    member_child_named(&config.rule, task_comm(child), member) ||
					    in_cgroup(child)))
		child_member = process_add(child, now) >= 0;
	if (child_member)
		thread_born(child);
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
	send(&event, sizeof(event));
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(const u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0], *caller = current_task();
	union comm comm = {};

	if (task == caller && task_in_execve(task)) {
		struct before_exec *before;

		if (!config.rule.name_count && !maybe_member(task) && !state.command_pid)
			return 0;
		before = bpf_task_storage_get(&before_execs, caller, NULL,
					      BPF_LOCAL_STORAGE_GET_F_CREATE);
		if (before) {
			before->comm = task_comm(task);
			before->call = task_call(caller);
		}
	} else if (config.rule.kind == TARGET_NAME && !config.locked_down &&
		   task->pid == task->tgid) {
		bpf_probe_read_kernel_str(comm.text, sizeof(comm), (const void *)args[1]);
		if (current_named(comm, SCRATCH_RENAME))
			apply_change(task, CHANGE_RENAME, true, bpf_ktime_get_ns());
	}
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

SEC("tp_btf/sched_process_exec")
int on_exec(const u64 *args)
{
	const struct linux_binprm *program = (const struct linux_binprm *)args[2];
	struct task_struct *task = current_task();
	struct scratch *scratch = scratch_at(SCRATCH_EXEC);
	struct core_process *process = processes_at(process_find(task));
	struct core_thread *thread = process ? thread_find(task) : NULL;
	bool was = is_member(process), is;
	u64 now = bpf_ktime_get_ns();
	const struct before_exec *before;

	is = apply_change(task, CHANGE_EXEC, selected_by_exec(task), now);
	if (config.syscalls && is && !was)
		enter_joining_exec(task, now);
	if (is && process)
		process->comm = task_comm(task);
	if (is && thread) {
		thread->tid = visible_id(task);
		thread->global_tid = task->pid;
	}
	if (!scratch || (!was && !is && !config.rule.name_count))
		return 0;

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
	read_path(scratch, program->exec);
	read_new_args(task->mm->arg_start, task->mm->arg_end);
	send_exec(scratch);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[2];

	apply_change(task, CHANGE_CGROUP, in_cgroup(task), bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(const u64 *args)
{
	const struct task_struct *task = current_task();
	int slot = process_find(task);
	struct core_process *process = processes_at(slot);
	struct core_event event;

	if (!process)
		return 0;
	/* Its teardown is still to be counted, and it cannot be added once it has been reaped. */
	thread_of(task);
	if (!process_exit(process, task))
		return 0;
	if (is_member(process)) {
		event_begin(&event, CORE_EXIT, task, bpf_ktime_get_ns());
		event.value = process->wait_status;
		process->comm = event.comm;
		send(&event, sizeof(event));
	}
	process_put(slot);
	return 0;
}

/* Loaded for --failed only: any syscall tracepoint slows every system call on the machine. */
SEC("tp_btf/sys_exit")
int on_syscall_exit(const u64 *args)
{
	const struct pt_regs *regs = (const struct pt_regs *)args[0];
	int error = syscall_errno((long)args[1]);
	struct task_struct *task;
	struct scratch *scratch;
	enum syscall_abi abi;
	enum spawn_call call;
	bool member, at;

	if (!error)
		return 0;
	task = current_task();
	abi = syscall_abi(task);
	call = spawn_call_of(abi, syscall_number(regs));
	scratch = call == CALL_NONE ? NULL : scratch_at(SCRATCH_FAILED);
	if (!scratch)
		return 0;
	member = is_member(processes_at(process_find(task)));
	if (!member && !(spawn_call_is_exec(call) && config.rule.name_count))
		return 0;
	/* The launcher's own attempts are not the command's. */
	if (state.command_pid && visible_id(task) == state.command_pid)
		return 0;

	event_begin(&scratch->event, CORE_SPAWN, task, bpf_ktime_get_ns());
	scratch->event.call = call;
	scratch->event.value = error;
	if (spawn_call_is_fork(call)) {
		send(&scratch->event, sizeof(scratch->event));
		return 0;
	}
	at = call == CALL_EXECVEAT;
	scratch->event.kind = CORE_EXEC;
	scratch->event.mention = !member;
	read_path(scratch, at ? syscall_arg(regs, abi, 1) : syscall_arg(regs, abi, 0));
	read_refused_args(at ? syscall_arg(regs, abi, 2) : syscall_arg(regs, abi, 1),
			  abi_is_32_bit(abi) || syscall_number(regs) & X32_BIT);
	send_exec(scratch);
	return 0;
}

#endif
