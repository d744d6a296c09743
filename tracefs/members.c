// SPDX-License-Identifier: MIT
#include "tracefs/members.h"

#include <unistd.h>

#include "tracefs/frames.h"
#include "tracefs/slices.h"
#include "tracefs/tasks.h"
#include "util/file.h"

static int find_parent(struct tracker *tracker, struct thread_group *group)
{
	if (!group->parent.tgid || group->process->parent)
		return 0;
	if (!group->parent.birth) {
		const struct task *parent = task_find_or_add(tracker, group->parent.tgid);

		if (!parent)
			return -ENOMEM;
		group->parent = parent->group->who;
	}
	group->process->parent = process_find_or_add(&tracker->ledger->processes, group->parent);
	return group->process->parent ? 0 : -ENOMEM;
}

/* Lists a member in the ledger, but not before the run starts: it may have ended by then. */
static int list(struct tracker *tracker, const struct thread_group *group)
{
	if (tracker->started == WINDOW_OPEN)
		return 0;
	return process_join(&tracker->ledger->processes, group->process,
			    sat_sub(group->since, tracker->started));
}

int group_join(struct tracker *tracker, struct thread_group *group, u64 time)
{
	struct task *task;

	tracker->alive += !group->process;
	tracker->unexited += !group->process;
	group->process = process_find_or_add(&tracker->ledger->processes, group->who);
	if (!group->process)
		return -ENOMEM;
	group->member = true;
	process_pin(group->process, true);
	group->since = time;
	group->process->comm = group->comm;
	LIST_FOREACH(task, &group->tasks, siblings) {
		if (map_put(&tracker->members, task->tid, 0, task) ||
		    slices_follow(tracker, task, time))
			return -ENOMEM;
	}
	return find_parent(tracker, group) ? -ENOMEM : list(tracker, group);
}

static u64 unprobed_ns_of(const struct tracker *tracker, const struct thread_group *member,
			  u64 time)
{
	return tracker->unprobed_since ?
		       sat_sub(time, max_u64(tracker->unprobed_since,
					     max_u64(member->since, tracker->started))) :
		       0;
}

u64 members_unprobed_ns(const struct tracker *tracker, u64 time)
{
	const struct thread_group *group;
	u64 ns = tracker->unprobed_ns;

	if (!tracker->unprobed_since)
		return 0;
	map_for_each(group, &tracker->groups) {
		if (group->member)
			ns += unprobed_ns_of(tracker, group, time);
	}
	return ns;
}

void group_end_period(struct tracker *tracker, struct thread_group *group, u64 time)
{
	tracker->unprobed_ns += unprobed_ns_of(tracker, group, time);
	process_leave(group->process, sat_sub(time, tracker->started));
}

static int group_leave(struct tracker *tracker, struct thread_group *group, u64 time)
{
	struct task *task;

	LIST_FOREACH(task, &group->tasks, siblings) {
		map_remove(&tracker->members, task->tid, 0);
		frames_forget_task(tracker, task, time);
		if (slices_unfollow(tracker, task, time))
			return -ENOMEM;
	}
	group->member = false;
	group_end_period(tracker, group, time);
	return 0;
}

/* /proc shows both running and waiting threads as R. The next trace record tells which. */
static int note_runnable(struct tracker *tracker, struct task *task, u32 cpu, u64 time)
{
	if (task->running_on || task->sched.state == THREAD_RUNNABLE || cpu >= tracker->cpu_count)
		return 0;
	if (slices_feed(tracker, task, ON_WAKEUP, cpu, time))
		return -ENOMEM;
	task->unconfirmed = task->sched.state == THREAD_RUNNABLE;
	return 0;
}

static int note_asleep(struct tracker *tracker, struct task *task, const struct proc_entry *entry,
		       u64 time)
{
	if (task->running_on || task->sched.state != THREAD_UNKNOWN)
		return 0;
	task->stopped = proc_is_stopped(entry);
	return slices_feed(tracker, task, ON_SLEEP, task->sched.cpu, time);
}

/* Adds the threads that are older than the trace, and takes their states from /proc. */
static int read_threads(struct tracker *tracker, struct thread_group *group, u64 time)
{
	int proc = tracker->config->target->proc, pid = (int)group->who.tgid, tid, result = 0;
	DIR *threads = dir_open(proc, "%d/task", pid);

	while (!result && threads && (tid = dir_next_number(threads))) {
		struct task *task = task_find(tracker, (u32)tid);
		struct proc_entry entry;

		if (proc_read(proc, pid, tid, &entry) || entry.exiting ||
		    (task && task->group != group))
			continue;
		task = task ? task : task_add_listed(tracker, group, (u32)tid, entry.comm);
		result = task ? slices_follow(tracker, task, time) : -ENOMEM;
		if (!result && entry.state == 'R')
			result = note_runnable(tracker, task, entry.cpu, time);
		else if (!result)
			result = note_asleep(tracker, task, &entry, time);
	}
	if (threads)
		closedir(threads);
	return result;
}

static int announce(struct tracker *tracker, const struct thread_group *group)
{
	const struct task *task;

	LIST_FOREACH(task, &group->tasks, siblings) {
		if (vec_push(&tracker->newcomers, (void *)(uintptr_t)task->tid))
			return -ENOMEM;
	}
	return 0;
}

int group_change(struct tracker *tracker, struct thread_group *group, enum member_change change,
		 bool selected, u64 time)
{
	bool member = member_after(tracker->rule, change, group->member, selected);

	if (member == group->member || group->who.tgid == (u32)getpid() || !group->live)
		return 0;
	if (!member)
		return group_leave(tracker, group, time);
	if (group_join(tracker, group, time))
		return -ENOMEM;
	/* After an exec there is one thread, and /proc would show those of the future. */
	if (change != CHANGE_EXEC && read_threads(tracker, group, time))
		return -ENOMEM;
	return announce(tracker, group);
}

static int take_in(struct tracker *tracker, const struct proc_entry *entry, u64 time)
{
	struct identity parent = { 0, (u32)entry->ppid, (u32)entry->ppid };
	struct thread_group *group = map_get(&tracker->groups, (u64)entry->pid, 0);

	if (!group) {
		group = group_add(tracker, (u32)entry->pid, parent);
		if (!group)
			return -ENOMEM;
		group->comm = entry->comm;
	}
	group->cgroup = entry->selected && tracker->rule->kind == TARGET_CGROUP ? CGROUP_INSIDE :
										  CGROUP_OUTSIDE;
	if (read_threads(tracker, group, time))
		return -ENOMEM;
	if (LIST_EMPTY(&group->tasks)) /* the process was exiting */
		free(map_remove(&tracker->groups, (u64)entry->pid, 0));
	return 0;
}

/* Notes the tasks that /proc no longer has. Their last trace records may be unread, or lost. */
static void note_gone(const struct tracker *tracker, u64 time)
{
	struct proc_entry entry;
	struct task *task;

	map_for_each(task, &tracker->tasks) {
		if (proc_read(tracker->config->target->proc, (int)task->group->who.tgid,
			      (int)task->tid, &entry) ||
		    entry.state == 'Z')
			task->gone_by = time;
	}
}

/* Adds every process before any joins, so that a member's parent is not added as a non-member. */
static int take_all_in(struct tracker *tracker, const struct vec *entries, u64 time)
{
	const struct proc_entry *entry;

	vec_for_each(entry, entries) {
		if (take_in(tracker, entry, time))
			return -ENOMEM;
	}
	vec_for_each(entry, entries) {
		struct thread_group *group = map_get(&tracker->groups, (u64)entry->pid, 0);

		if (group && !group->member &&
		    (group_join(tracker, group, time) || announce(tracker, group)))
			return -ENOMEM;
	}
	return 0;
}

int members_scan(struct tracker *tracker, u64 time, struct error *error)
{
	struct vec entries = { 0 };
	struct map known = { 0 };
	struct thread_group *group;
	int result = 0;

	map_for_each(group, &tracker->groups) {
		if (group->member && map_put(&known, group->who.tgid, 0, group))
			result = error_no_memory(error);
	}
	if (!result)
		result = target_scan(tracker->config->target, &known, &entries, error);
	if (!result && take_all_in(tracker, &entries, time))
		result = error_no_memory(error);
	note_gone(tracker, tracker_now(tracker));
	vec_clear(&entries, free);
	map_clear(&known, NULL);
	return result;
}

int members_list_sleepers(struct tracker *tracker, u64 time)
{
	struct task *task;

	map_for_each(task, &tracker->members) {
		struct sleeper sleeper = { .process = task->group->process,
					   .tid = task->tid,
					   .comm = task->comm };

		if (views_notify(tracker, on_listing, task, &sleeper, time))
			return -ENOMEM;
		if ((sleeper.asleep || sleeper.call) &&
		    vec_push_copy(&tracker->ledger->sleepers.all, &sleeper, sizeof(sleeper)))
			return -ENOMEM;
	}
	return 0;
}

int members_start(struct tracker *tracker, u64 time)
{
	const struct thread_group *group;

	tracker->started = time;
	map_for_each(group, &tracker->groups) {
		if (group->member && list(tracker, group))
			return -ENOMEM;
	}
	return 0;
}
