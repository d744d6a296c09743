// SPDX-License-Identifier: MIT
#include "tracefs/lifecycle.h"

#include <linux/sched.h>
#include <string.h>

#include "tracefs/args.h"
#include "tracefs/exits.h"
#include "tracefs/frames.h"
#include "tracefs/members.h"
#include "tracefs/placement.h"
#include "tracefs/renames.h"
#include "tracefs/slices.h"
#include "tracefs/tasks.h"
#include "util/text.h"

static void leave_call(struct task *task)
{
	task->call = CALL_NONE;
	if (task->group->execer == task)
		task->group->execer = NULL;
	free(task->exec);
	task->exec = NULL;
}

static int on_call(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find_or_add(tracker, event->tid);
	const char *path = event_text(event, 0);

	if (!task)
		return -ENOMEM;
	task->call = event->format->spec.variant;
	task->populated.any = false;
	if (spawn_call_is_exec(task->call) && task->tid != task->group->who.tgid)
		task->group->execer = task;
	/* Newer kernels record the path, which is all that is left of an exec that fails. */
	if (!path || !tracker->config->failed || !task->group->member)
		return 0;
	if (!args_text(task))
		return -ENOMEM;
	if (!*task->exec->path)
		snprintf(task->exec->path, sizeof(task->exec->path), "%s", path);
	return 0;
}

/* Logs a member's exec, or a non-member's that mentions one of the target's names. */
static int tell_exec(struct tracker *tracker, struct task *task, struct event *event, u64 time)
{
	const struct exec_text *text = task->exec;

	event->kind = EVENT_EXEC;
	event->name = args_search(tracker->rule, text);
	if (event->mention && !event->name)
		return 0;
	if (tracker->config->args) {
		event->args = text ? text->args : "";
		event->args_size = text ? text->args_size : 0;
		event->truncated = !text || !text->has_args || text->truncated;
	}
	return tracker_tell(tracker, task->group, event, time);
}

static int on_return(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find(tracker, event->tid);
	struct event failure = {
		.kind = EVENT_SPAWN,
		.call = event->format->spec.variant,
		.error = syscall_errno((long)event_number(event, 0)),
	};
	int result = 0;

	if (!task)
		return 0;
	if (failure.error && tracker->config->failed && task->tid != tracker->command_pid) {
		failure.mention = !task->group->member;
		failure.path = task->exec && *task->exec->path ? task->exec->path : NULL;
		if (spawn_call_is_exec(failure.call))
			result = tell_exec(tracker, task, &failure, event->record->time);
		else if (task->group->member)
			result = tracker_tell(tracker, task->group, &failure, event->record->time);
	}
	leave_call(task);
	return result;
}

static enum spawn_call fork_call(const struct task *parent, u64 flags)
{
	if (flags & CLONE_UNTRACED && flags & CLONE_VM) /* as the kernel's own threads are */
		return CALL_NONE;
	if (spawn_call_is_fork(parent->call))
		return parent->call;
	/* A 32-bit program's calls are not traced. The flags tell them apart, except for clone3. */
	if (flags == (CLONE_VFORK | CLONE_VM))
		return CALL_VFORK;
	return flags ? CALL_CLONE : CALL_FORK;
}

static struct task *new_process(struct tracker *tracker, const struct task *parent, u32 pid,
				union comm comm, u64 flags, u64 time)
{
	const struct thread_group *above = parent->group;
	struct thread_group *group =
		group_add(tracker, pid, flags & CLONE_PARENT ? above->parent : above->who);

	if (!group || placement_of_child(tracker, parent, group, flags, time))
		return NULL;
	return task_add(tracker, group, pid, comm);
}

static int on_new_task(struct tracker *tracker, const struct trace_event *event)
{
	u64 time = event->record->time, flags = event_number(event, 2);
	struct event spawn = { EVENT_SPAWN, .child_pid = (u32)event_number(event, 0) };
	union comm comm = comm_of(event_text(event, 1));
	struct task *child = task_find(tracker, spawn.child_pid), *parent;
	struct thread_group *group;

	/*
	 * The id is already known. Either /proc showed the new task before this record was read, or
	 * the id's previous owner is still in the table: it ended unseen, or has been reaped and is
	 * yet to make its last switch.
	 */
	if (child && child->read_at < time) {
		if ((child->exiting && child->running_on &&
		     slices_switch_out(tracker, child, false, time)) ||
		    task_end(tracker, child, time))
			return -ENOMEM;
		child = NULL;
	}
	parent = task_find_or_add(tracker, event->tid);
	if (!parent)
		return -ENOMEM;
	group = parent->group;
	spawn.thread = flags & CLONE_THREAD;
	spawn.call = fork_call(parent, flags);
	if (!child)
		child = spawn.thread ?
				task_add(tracker, group, spawn.child_pid, comm) :
				new_process(tracker, parent, spawn.child_pid, comm, flags, time);
	parent->populated.any = false;
	if (!child)
		return -ENOMEM;
	child->born_at = child->read_at ? 0 : time;
	if (!spawn.thread && !child->group->member &&
	    member_after(tracker->rule, CHANGE_FORK, group->member,
			 member_child_named(tracker->rule, comm, group->member) ||
				 child->group->cgroup == CGROUP_INSIDE) &&
	    group_join(tracker, child->group, time))
		return -ENOMEM;
	/* The child's parent may not be in the PID filters yet. */
	if (tracker->started == WINDOW_OPEN && child->group->member &&
	    vec_push(&tracker->newcomers, (void *)(uintptr_t)child->tid))
		return -ENOMEM;
	if (spawn.call != CALL_NONE)
		parent->call = CALL_NONE;
	spawn.child = !spawn.thread && child->group->member ? child->group->process : NULL;
	return group->member ? tracker_tell(tracker, group, &spawn, time) : 0;
}

/* The task that is using @tid. Briefly in a thread's exec, that is not the one in the table. */
static struct task *acting_task(struct tracker *tracker, u32 tid)
{
	struct task *task = task_find_or_add(tracker, tid);

	return task && task->exiting && task->group->execer ? task->group->execer : task;
}

static int on_rename(struct tracker *tracker, const struct trace_event *event)
{
	bool has_id = event->format->fields[0];
	struct task *task = acting_task(tracker, has_id ? (u32)event_number(event, 0) : event->tid);
	union comm old_comm = comm_of(event_text(event, 1)), comm = comm_of(event_text(event, 2));
	struct proc_entry entry = { 0 };

	if (!task)
		return -ENOMEM;
	if (!has_id)
		task = renamed_task(tracker, task, old_comm, comm, event->record->time);
	if (!task)
		return 0;
	task->old_comm = old_comm;
	if (spawn_call_is_exec(task->call)) {
		task->comm = comm;
		return 0;
	}
	task_rename(task, comm);
	if (task->tid != task->group->who.tgid)
		return 0;
	entry.pid = (int)task->tid;
	entry.comm = comm;
	return group_change(tracker, task->group, CHANGE_RENAME,
			    target_names(tracker->config->target, &entry), event->record->time);
}

static bool selected_by_exec(const struct tracker *tracker, const struct task *task,
			     const char *path)
{
	const struct member_rule *rule = tracker->rule;
	u32 names = member_names_of(rule, task->comm);

	for (u32 i = 0; i < rule->name_count; i++)
		if (names & (1U << i) && (!(rule->long_names & (1U << i)) ||
					  !strcmp(text_basename(path), rule->names[i])))
			return true;
	return task->tid == tracker->command_pid;
}

/* An exec leaves one thread, under the process's id. The others' deaths set no exit status. */
static int keep_only(struct tracker *tracker, struct task *task, u32 pid, u64 time)
{
	struct thread_group *group = task->group;

	group->execer = NULL;
	frames_forget_task(tracker, task, time);
	for (struct task *other = LIST_FIRST(&group->tasks), *next; other; other = next) {
		next = LIST_NEXT(other, siblings);
		if (other != task && task_end(tracker, other, time))
			return -ENOMEM;
	}
	group->wait_status = STATUS_UNKNOWN;
	group->last_signal = 0;
	return task_take_id(tracker, task, pid);
}

static int on_exec(struct tracker *tracker, const struct trace_event *event)
{
	const struct config *config = tracker->config;
	struct task *task = task_find(tracker, (u32)event_number(event, 1));
	struct event exec = { .path = event_text(event, 0) };
	u64 time = event->record->time;
	int result;
	bool was;

	task = task && !task->exiting ? task : acting_task(tracker, event->tid);
	if (!task || keep_only(tracker, task, event->tid, time))
		return -ENOMEM;
	was = task->group->member;
	if (group_change(tracker, task->group, CHANGE_EXEC,
			 selected_by_exec(tracker, task, exec.path ? exec.path : ""), time))
		return -ENOMEM;
	if (!was && task->group->member && views_notify(tracker, on_joining_exec, task, time))
		return -ENOMEM;
	task_rename(task, task->comm);
	if (was && !task->group->member)
		task->group->process->comm = task->old_comm;
	exec.mention = !was && !task->group->member;
	exec.comm = task->old_comm.text;
	exec.call = task->call == CALL_EXECVEAT ? CALL_EXECVEAT : CALL_EXECVE;
	/* With probes on, an exec that their filter rejected is known to mention no name. */
	if (((config->args && !exec.mention) ||
	     (tracker->rule->name_count && (!tracker->probing || task->exec))) &&
	    args_complete(tracker, task))
		return -ENOMEM;
	result = tell_exec(tracker, task, &exec, time);
	if (task->tid == tracker->command_pid)
		tracker->command_pid = 0;
	leave_call(task);
	return result;
}

const struct event_spec lifecycle_events[] = {
	{ "syscalls", "sys_exit_execve", on_return, CALL_EXECVE, { "ret" } },
	{ "syscalls", "sys_exit_execveat", on_return, CALL_EXECVEAT, { "ret" } },
	{ "syscalls", "sys_enter_fork", on_call, CALL_FORK, .optional = true },
	{ "syscalls", "sys_enter_vfork", on_call, CALL_VFORK, .optional = true },
	{ "syscalls", "sys_enter_clone", on_call, CALL_CLONE },
	{ "syscalls", "sys_enter_clone3", on_call, CALL_CLONE3, .optional = true },
	{ "syscalls", "sys_enter_execve", on_call, CALL_EXECVE, { "?__filename_val" } },
	{ "syscalls", "sys_enter_execveat", on_call, CALL_EXECVEAT, { "?__filename_val" } },
	{ "task", "task_newtask", on_new_task, 0, { "pid", "comm", "clone_flags" } },
	{ "task", "task_rename", on_rename, 0, { "?pid", "oldcomm", "newcomm" } },
	{ "sched", "sched_process_exec", on_exec, 0, { "filename", "old_pid" } },
	{ 0 },
};

const struct event_spec failure_events[] = {
	{ "syscalls", "sys_exit_fork", on_return, CALL_FORK, { "ret" }, true },
	{ "syscalls", "sys_exit_vfork", on_return, CALL_VFORK, { "ret" }, true },
	{ "syscalls", "sys_exit_clone", on_return, CALL_CLONE, { "ret" } },
	{ "syscalls", "sys_exit_clone3", on_return, CALL_CLONE3, { "ret" }, true },
	{ 0 },
};
