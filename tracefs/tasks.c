// SPDX-License-Identifier: MIT
#include "tracefs/tasks.h"

struct task *task_find(const struct tracker *tracker, u32 tid)
{
	return map_get(&tracker->tasks, tid, 0);
}

struct thread_group *group_add(struct tracker *tracker, u32 tgid, struct identity parent)
{
	struct thread_group *group = calloc(1, sizeof(*group));

	if (!group || map_put(&tracker->groups, tgid, 0, group)) {
		free(group);
		return NULL;
	}
	group->who = (struct identity){ ++tracker->births, tgid, tgid };
	group->parent = parent;
	group->wait_status = STATUS_UNKNOWN;
	return group;
}

int task_index(struct tracker *tracker, struct task *task, u32 tid)
{
	if (map_put(&tracker->tasks, tid, 0, task))
		return -ENOMEM;
	return task->group->member ? map_put(&tracker->members, tid, 0, task) : 0;
}

static void unindex_task(struct tracker *tracker, const struct task *task, u32 tid)
{
	if (task_find(tracker, tid) != task)
		return;
	map_remove(&tracker->tasks, tid, 0);
	map_remove(&tracker->members, tid, 0);
}

struct task *task_add(struct tracker *tracker, struct thread_group *group, u32 tid, union comm comm)
{
	struct task *task = calloc(1, tracker->task_size);

	if (!task)
		return NULL;
	*task = (struct task){
		.tid = tid, .group = group, .old_comm = comm, .wait_status = STATUS_UNKNOWN
	};
	LIST_INSERT_HEAD(&group->tasks, task, siblings);
	group->live++;
	group->tasks_added++;
	task_rename(task, comm);
	return task_index(tracker, task, tid) ? NULL : task;
}

struct task *task_add_listed(struct tracker *tracker, struct thread_group *group, u32 tid,
			     union comm comm)
{
	struct task *task = task_add(tracker, group, tid, comm);

	if (task)
		task->read_at = tracker_now(tracker);
	return task;
}

struct task *task_find_or_add(struct tracker *tracker, u32 tid)
{
	int proc = tracker->config->target->proc, tgid;
	struct proc_entry thread = { 0 }, leader = { 0 };
	struct task *task = task_find(tracker, tid);
	struct thread_group *group;

	if (task)
		return task;
	/* A task that has gone already is treated as a process of its own. */
	tgid = proc_tgid(proc, (int)tid);
	tgid = tgid > 0 ? tgid : (int)tid;
	group = map_get(&tracker->groups, (u64)tgid, 0);
	if (!group) {
		proc_read(proc, tgid, tgid, &leader);
		group = group_add(tracker, (u32)tgid,
				  (struct identity){ 0, (u32)leader.ppid, (u32)leader.ppid });
		if (!group)
			return NULL;
		group->comm = leader.comm;
	}
	proc_read(proc, tgid, (int)tid, &thread);
	return task_add_listed(tracker, group, tid, thread.comm);
}

void task_rename(struct task *task, union comm comm)
{
	struct thread_group *group = task->group;

	task->comm = comm;
	if (task->thread && group->member)
		task->thread->comm = comm;
	if (task->tid != group->who.tgid)
		return;
	group->comm = comm;
	if (group->member)
		group->process->comm = comm;
}

struct thread *task_need_thread(const struct tracker *tracker, struct task *task)
{
	if (task->thread)
		return task->thread;
	task->thread =
		thread_find_or_add(&tracker->ledger->processes, task->group->process, task->tid);
	if (task->thread) {
		task->thread->tid = task->tid;
		task->thread->comm = task->comm;
		thread_pin(task->thread, true);
	}
	return task->thread;
}

int task_own_key(const struct tracker *tracker, struct task *task, struct aggregate_key *key)
{
	key->process = task->group->process;
	if (!tracker->config->threads)
		return 0;
	key->thread = task_need_thread(tracker, task);
	return key->thread ? 0 : -ENOMEM;
}

int task_add_sums(const struct tracker *tracker, struct task *task, enum view_id view,
		  u64 dimension, const u64 sums[BIN_SUMS])
{
	struct aggregate_key key = { 0 };

	if (sums_are_zero(sums))
		return 0;
	return task_own_key(tracker, task, &key) ?
		       -ENOMEM :
		       ledger_add_sums(tracker->ledger, view, key, dimension, sums);
}

static void release_thread(struct task *task)
{
	if (task->thread)
		thread_pin(task->thread, false);
	task->thread = NULL;
}

int task_take_id(struct tracker *tracker, struct task *task, u32 tid)
{
	if (task->tid == tid)
		return 0;
	unindex_task(tracker, task, task->tid);
	task->tid = tid;
	release_thread(task);
	return task_index(tracker, task, tid);
}

void task_delete(struct tracker *tracker, struct task *task)
{
	if (task->running_on)
		task->running_on->task = NULL;
	unindex_task(tracker, task, task->tid);
	unindex_task(tracker, task, task->group->who.tgid);
	release_thread(task);
	LIST_REMOVE(task, siblings);
	free(task->exec);
	free(task);
}

static void group_free(void *item)
{
	struct thread_group *group = item;

	for (struct task *task = LIST_FIRST(&group->tasks), *next; task; task = next) {
		next = LIST_NEXT(task, siblings);
		free(task->exec);
		free(task);
	}
	free(group);
}

void tasks_clear(struct tracker *tracker)
{

	map_clear(&tracker->groups, group_free);
	map_clear(&tracker->tasks, NULL);
	map_clear(&tracker->members, NULL);
}
