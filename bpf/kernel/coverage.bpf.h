/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's half of keeping user probes on the members: which attachment's hit counts, and hooks
 * that tell bpf/host/coverage.c when probes must be attached or detached.
 */
#pragma once

#include "bpf/kernel/tasks.bpf.h"

struct coverage_state coverage = {};

/* Apart from `events`, because the loader must read it even while its output is blocked. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} coverage_events SEC(".maps");

/* From a member's PID, in procstat's namespace, to the attachment whose hits count for it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u32);
	__type(value, u32);
} attachments SEC(".maps");

/* While narrowing: the (thread, probe) pairs whose confined probe has fired in the current trap. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, u64);
	__type(value, u8);
} confined_hits SEC(".maps");

/* A non-member has hit the probe with @tag. */
__noinline int note_outsider(u64 tag)
{
	struct coverage_event event = { .news = NEWS_OUTSIDER_SEEN };

	if (tag >> ATTACHMENT_SHIFT != ATTACHED_WIDE || READ_ONCE(coverage.outsider_seen) ||
	    (u32)current_task()->tgid == state.own_tgid)
		return 0;
	WRITE_ONCE(coverage.outsider_seen, true);
	bpf_ringbuf_output(&coverage_events, &event, sizeof(event), 0);
	return 0;
}

/*
 * Whether to count a hit of the probe with @tag. One trap can fire several attachments of a probe:
 *
 * - A classic return probe fires in any process that has the breakpoint, and any classic probe in a
 *   vfork() child. An attachment that was replaced fires until it is closed. So a confined probe
 *   counts only if its attachment is the current one of the process.
 * - While narrowing, a member has the file-wide probe too. The kernel fires the newer probe first,
 *   so the confined one counts, and leaves a note for the file-wide one.
 */
__noinline int attachment_counts(u64 tag)
{
	const struct task_struct *task = current_task();
	u64 key = (u64)task->pid << ATTACHMENT_SHIFT | (u32)tag;
	u32 attachment = tag >> ATTACHMENT_SHIFT, pid;
	const u32 *current;

	if (attachment == ATTACHED_FOR_ALL)
		return true;
	if (!maybe_member(task) || task_is_downstream(task))
		return note_outsider(tag);
	if (attachment == ATTACHED_WIDE)
		return !READ_ONCE(coverage.narrowing) || bpf_map_delete_elem(&confined_hits, &key);
	pid = config.nested ? visible_id(task->group_leader) : task->tgid;
	current = bpf_map_lookup_elem(&attachments, &pid);
	if (!current || *current != attachment)
		return false;
	if (READ_ONCE(coverage.narrowing))
		bpf_map_update_elem(&confined_hits, &key, &(u8){ 1 }, BPF_ANY);
	return true;
}

/* Returns false, and sends nothing, if @task's process has never been the target's own. */
static __noinline bool send_news(const struct task_struct *task, enum coverage_news news)
{
	int slot = process_find(task);
	const struct core_process *process = processes_at(slot);
	struct coverage_event event = { .slot = slot, .news = news };

	if (!process || is_downstream(process))
		return false;
	event.who = process->who;
	event.window = process->window;
	event.time = bpf_ktime_get_ns();
	event.tid = visible_id(task);
	if (!task->signal->live.counter || task->signal->flags & SIGNAL_GROUP_EXIT)
		event.window.until = min_u64(event.window.until, event.time);
	/* If the ring is full, the loader still finds a live member in the table. */
	if (bpf_ringbuf_output(&coverage_events, &event, sizeof(event), 0))
		lose(LOSS_EVENTS);
	return true;
}

/* These are attached after the core's hooks, and so run when those have settled the membership. */

SEC("?tp_btf/sched_wakeup_new")
int cover_fork(const u64 *args)
{
	const struct task_struct *child = (const struct task_struct *)args[0];

	if (child->pid == child->tgid && !send_news(child, NEWS_MEMBERSHIP))
		send_news(current_task(), NEWS_OUTSIDER_FORKED);
	return 0;
}

SEC("?tp_btf/sched_process_exec")
int cover_exec(const u64 *args)
{
	const struct task_struct *task = current_task();

	send_news(task, (int)args[1] == task->pid ? NEWS_MEMBERSHIP : NEWS_THREAD_EXECED);
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int cover_exit(const void *unused)
{
	const struct task_struct *task = current_task();

	if (task->group_leader->flags & PF_EXITING)
		send_news(task, NEWS_THREAD_EXITED);
	return 0;
}

SEC("?tp_btf/task_rename")
int cover_rename(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[0];

	if (task->pid == task->tgid && !task_in_execve(current_task()))
		send_news(task, NEWS_MEMBERSHIP);
	return 0;
}

SEC("?tp_btf/cgroup_attach_task")
int cover_move(const u64 *args)
{
	send_news((const struct task_struct *)args[2], NEWS_MEMBERSHIP);
	return 0;
}
