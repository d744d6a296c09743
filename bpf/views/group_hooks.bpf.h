/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs that place processes in groups, and take their memory and disk traffic. They run at
 * a boundary and at an exit, so outside a PID namespace they add nothing to a switch.
 */
#pragma once

#include "bpf/kernel/cgroup.bpf.h"
#include "bpf/kernel/sock.bpf.h"
#include "bpf/views/group.bpf.h"

#define INITIAL_UTS_NAMESPACE 0xEFFFFFFEU /* its inode number */
#define PRIORITY_OF_NICE_0 120
#define NEWBORN_NS 1000000000 /* a new process joins within this long of its start_time */

/* The kernel's counters of resident pages. The one between them is of swapped pages. */
enum {
	FILE_PAGES = 0,
	ANONYMOUS_PAGES = 1,
	SHARED_PAGES = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct percpu_counter {
	s64 count;
};

struct mm_struct___since_6_2 {
	struct percpu_counter rss_stat[4];
};

struct mm_rss_stat {
	s64 count[4];
};

struct mm_struct___until_6_1 {
	struct mm_rss_stat rss_stat;
};

struct uts_namespace {
	struct new_utsname {
		char nodename[HOSTNAME_SIZE];
	} name;
	struct ns_common ns;
};

struct nsproxy___named {
	struct uts_namespace *uts_ns;
};

struct task_struct___placed {
	int static_prio;
	unsigned int policy;
	struct nsproxy___named *nsproxy;
	struct task_io_accounting {
		u64 read_bytes;
		u64 write_bytes;
	} ioac;
};

#pragma clang attribute pop

/* The counters leave out what each CPU has not added yet, and so can be below zero. */
static __always_inline u64 resident_pages(const struct mm_struct *mm)
{
	const struct mm_struct___since_6_2 *new = (const void *)mm;
	const struct mm_struct___until_6_1 *old = (const void *)mm;
	s64 pages;

	/* For a type that the kernel lacks, libbpf would search the modules, which needs root. */
	if (!bpf_core_field_exists(old->rss_stat)) {
		pages = new->rss_stat[FILE_PAGES].count + new->rss_stat[ANONYMOUS_PAGES].count +
			new->rss_stat[SHARED_PAGES].count;
	} else if (config.locked_down) {
		return RSS_UNKNOWN;
	} else {
		/* That kernel's verifier cannot follow a pointer into an array of a typedef. */
		s64 counts[4] = { 0 };

		bpf_core_read(counts, sizeof(counts), &old->rss_stat);
		pages = counts[FILE_PAGES] + counts[ANONYMOUS_PAGES] + counts[SHARED_PAGES];
	}
	return pages > 0 ? pages : 0;
}

/* A host name counts only for a process that has its own PID namespace too, as in a container. */
static __always_inline void read_hostname(struct core_placement *placement,
					  const struct task_struct *task)
{
	const struct uts_namespace *uts =
		((const struct task_struct___placed *)task)->nsproxy->uts_ns;
	bool has_own = uts && task->thread_pid->level && uts->ns.inum != INITIAL_UTS_NAMESPACE;

	placement->has_hostname = has_own;
	if (!has_own)
		return;
#pragma unroll
	for (u32 i = 0; i < HOSTNAME_SIZE - 1; i++)
		placement->hostname[i] = uts->name.nodename[i];
}

/* Any thread can stand for its process. A thread that is exiting may have lost its memory. */
static __always_inline void place(const struct core_thread *thread, const struct task_struct *task)
{
	const struct task_struct___placed *fields = (const void *)task;
	struct core_placement *placement = group_placements_at(thread->process);

	if (!placement)
		return;
	placement->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	placement->in_kernel = !!(task->flags & PF_KTHREAD);
	placement->rss_pages = task->mm && !placement->in_kernel ? resident_pages(task->mm) : 0;
	placement->low_priority =
		priority_is_low(fields->policy, fields->static_prio - PRIORITY_OF_NICE_0);
	read_hostname(placement, task);
	WRITE_ONCE(placement->birth, task->group_leader->start_time);
}

/* A boundary and the thread's exit can both be here. */
static __always_inline u64 take_gain(u64 *seen, u64 now)
{
	return now == READ_ONCE(*seen) ? 0 : sat_sub(now, __sync_lock_test_and_set(seen, now));
}

static __always_inline void take_traffic(u32 slot, const struct core_thread *thread,
					 const struct task_struct *task, u64 buffer)
{
	const struct task_struct___placed *fields = (const void *)task;
	const struct core_process *process = process_of(thread);
	struct disk_traffic *seen = group_traffic_at(slot);
	u64 read, written, *sums;
	bool counts;

	if (!seen || !process || !bpf_core_field_exists(fields->ioac.read_bytes))
		return;
	/* What an older thread did before it was first read may be from before it was a member. */
	counts = is_member(process) &&
		 (seen->was_read || task->start_time + NEWBORN_NS > process->joined);
	seen->was_read = true;
	read = take_gain(&seen->read_bytes, fields->ioac.read_bytes);
	written = take_gain(&seen->write_bytes, fields->ioac.write_bytes);
	sums = counts && (read | written) ?
		       bin_sums(bin_for(thread->owner, VIEW_GROUP, 0), buffer) :
		       NULL;
	if (!sums)
		return;
	bin_add(sums, TRAFFIC_READ_BYTES, read);
	bin_add(sums, TRAFFIC_WRITE_BYTES, written);
}

SEC("?iter/task")
int group_boundary(const struct bpf_iter__task *context)
{
	const struct task_struct *task = context->task;
	const struct core_thread *thread;
	int slot;

	if (!task || !maybe_member(task) || task->flags & PF_EXITING)
		return 0;
	slot = thread_known(task);
	thread = threads_at(slot);
	if (!thread)
		return 0;
	take_traffic(slot, thread, task, ~state.boundary);
	if (is_member(process_of(thread)) &&
	    (task->pid == task->tgid || task->group_leader->flags & PF_EXITING))
		place(thread, task);
	return 0;
}

/* Runs after the core's on_exit(), which has added the thread. */
SEC("?tp_btf/sched_process_exit")
int group_exit(const void *unused)
{
	const struct task_struct *task = current_task();
	int slot = maybe_member(task) ? thread_known(task) : SLOT_MISSING;
	const struct core_thread *thread = threads_at(slot);

	if (!thread)
		return 0;
	take_traffic(slot, thread, task, READ_ONCE(state.boundary));
	if (is_member(process_of(thread)) && !task->signal->live.counter)
		place(thread, task);
	return 0;
}

/* Loaded only inside a PID namespace, where a boundary does not visit the threads outside it. */
SEC("?tp_btf/sched_switch")
int group_outer_switch(const u64 *args)
{
	const struct task_struct *task = (const struct task_struct *)args[1];
	int slot = member_slot(task);
	const struct core_thread *thread = threads_at(slot);

	if (!thread || thread->tid || task->flags & PF_EXITING)
		return 0;
	take_traffic(slot, thread, task, READ_ONCE(state.boundary));
	place(thread, task);
	return 0;
}

/* A unit's cgroup can be gone before the loader hears of its processes, so this sends its path. */
SEC("?tp_btf/cgroup_mkdir")
int group_cgroup_made(const u64 *args)
{
	const struct cgroup *cgroup = (const struct cgroup *)args[0];
	struct core_cgroup_event *made;

	if (config.locked_down || ((const struct cgroup___rooted *)cgroup)->root->hierarchy_id)
		return 0;
	made = bpf_ringbuf_reserve(&events, sizeof(*made), 0);
	if (!made)
		return 0;
	made->event.kind = CORE_CGROUP_PATH;
	made->id = cgroup->kn->id;
	bpf_probe_read_kernel_str(made->path, sizeof(made->path), (const void *)args[1]);
	bpf_ringbuf_submit(made, 0);
	return 0;
}
