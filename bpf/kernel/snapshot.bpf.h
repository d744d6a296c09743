/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that the loader runs itself: to seed the tables, and to end an interval. */
#pragma once

#include "bpf/kernel/lifecycle.bpf.h"
#include "bpf/kernel/wakeups.bpf.h"

/* The PIDs, in procstat's namespace, of members that the loader found in /proc. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, u32);
	__type(value, u8);
} seeds SEC(".maps");

/* Runs first, to find procstat's global PID and namespace. No file gives them in a container. */
SEC("raw_tp")
int find_own_pid(const void *unused)
{
	const struct task_struct *task = current_task();
	struct upid_copy upid = {};

	state.own_tgid = task->tgid;
	if (config.nested) {
		state.own_level = task->thread_pid->level;
		read_upid(&upid, BPF_CORE_READ(task, thread_pid), state.own_level);
		state.own_namespace = upid.ns;
	}
	return 0;
}

SEC("iter/task")
int add_seeds(const struct bpf_iter__task *context)
{
	const struct task_struct *task = context->task;
	u32 pid;

	if (!task || task->pid != task->tgid)
		return 0;
	pid = visible_id(task);
	if (bpf_map_lookup_elem(&seeds, &pid) && process_find(task) < 0)
		process_add(task, bpf_ktime_get_ns());
	return 0;
}

/* Adds the processes that are already in a cgroup that the loader found at the target's path. */
SEC("iter/task")
int add_cgroup_members(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && task->pid == task->tgid && in_cgroup(task))
		apply_change(task, CHANGE_CGROUP, true, bpf_ktime_get_ns());
	return 0;
}

/* Ends the interval, at one instant for every CPU. */
SEC("raw_tp")
int open_boundary(const void *unused)
{
	u64 now;

	state.boundary_sched_clock = task_sched_clock(current_task());
	now = bpf_ktime_get_ns();
	state.sched_clock_lead = now - state.boundary_sched_clock;
	if (!state.started)
		WRITE_ONCE(state.started, now);
	WRITE_ONCE(state.boundary, boundary_next(state.boundary, now));
	return 0;
}

/*
 * On a CPU that the loader has interrupted: drops a slice whose task is no longer running there, or
 * makes up for a visit that the running thread may have missed.
 */
static __always_inline void check_slice(void)
{
	const struct task_struct *task = current_task();
	struct core_cpu *cpu = this_cpu();
	struct core_thread *thread = cpu ? threads_at(cpu->thread) : NULL;

	if (cpu && cpu->task != thread_key(task))
		drop_stale_slice(cpu, bpf_ktime_get_ns());
	else if (thread && may_miss_visit(thread, task))
		budget_catch_up_current(thread, bpf_ktime_get_ns());
}

static __always_inline bool is_waiting(struct task_struct *task)
{
	return task->sched_info.last_queued && task->__state == TASK_RUNNING && !task_on_cpu(task);
}

/* Charges the part of a queued thread's wait that lies before the boundary. */
static __always_inline void split_wait(const struct task_struct *task, u32 slot,
				       struct core_thread *thread, u64 since)
{
	u64 queued = READ_ONCE(task->sched_info.last_queued);
	u64 run_delay = READ_ONCE(task->sched_info.run_delay);
	u64 ns;

	/* If the wait has ended meanwhile, its switch-in does the splitting. */
	if (!queued || queued > state.boundary_sched_clock ||
	    queued != READ_ONCE(task->sched_info.last_queued))
		return;
	note_throttling(thread, task, state.boundary_sched_clock - queued,
			sat_sub(state.boundary_sched_clock, task_sched_clock(task)));
	ns = feed(thread, (struct sched_event){ .kind = ON_CHECKPOINT,
						.cpu = task_cpu(task),
						.time = boundary_time(state.boundary),
						.counted_since = since,
						.run_delay = run_delay,
						.open_wait = state.boundary_sched_clock - queued });
	if (ns)
		add_wait(slot, cell_for(thread->owner, task_cpu(task)), ~state.boundary, ns);
}

/* Returns the slot of a member's thread, which is added if it has never been seen. */
static __always_inline int visit_member(struct task_struct *task,
					const struct core_process *process)
{
	int slot = thread_known(task);
	struct core_thread *thread;

	note_if_running(task);
	if (is_moved_sleeper(task))
		ask_for_wakeups();
	if (slot < 0 && !(task->flags & PF_EXITING))
		slot = thread_add(task, false);
	thread = threads_at(slot);
	if (thread && is_waiting(task))
		split_wait(task, slot, thread, process->window.since);
	return slot;
}

/* Charges a thread's life, and its steal or its sleep. Its process may have left the target. */
static __always_inline void charge_to_boundary(u32 slot, struct core_thread *thread,
					       struct task_struct *task,
					       const struct core_process *process)
{
	u64 boundary = state.boundary, at = member_clock(process, boundary_time(boundary));
	struct usage usage = usage_of(task);

	if (thread_is_off_cpu(thread))
		sleep_on_boundary(thread, task, process->window.since,
				  sat_sub(at, thread->waited_ns), ~boundary);
	else
		take_steal(thread, task_steal_clock(task), at, ~boundary);
	if (config.spans && thread_is_off_cpu(thread) && thread_has_slept(thread))
		span_note_open_sleep(slot, thread->sleep.kind,
				     sat_sub(at, thread->left_at + thread->waited_ns));
	budget_settle(thread, &usage, boundary_time(boundary), ~boundary);
}

/*
 * Charges the waits and the sleeps that are open at the boundary, notes the CPUs that members are
 * running on, and brings their names up to date.
 */
SEC("iter/task")
int visit_members(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct core_process *process = task ? processes_at(process_find(task)) : NULL;
	struct core_thread *thread;
	int slot;

	if (!process)
		return 0;
	if (task->__state == TASK_DEAD && !task_on_cpu(task)) {
		thread_end(task, bpf_ktime_get_ns());
		return 0;
	}
	slot = is_member(process) ? visit_member(task, process) : thread_known(task);
	thread = threads_at(slot);
	if (thread)
		charge_to_boundary(slot, thread, task, process);
	if (!is_member(process) || task_in_execve(task))
		return 0;
	if (thread)
		thread->comm = task_comm(task);
	if (task->pid == task->tgid)
		process->comm = task_comm(task);
	return 0;
}
