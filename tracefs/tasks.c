// SPDX-License-Identifier: MIT
/* The tables of tasks and processes. */
#include "tracefs/tracker.h"

struct task *task_find(const struct tracker *tracker, u32 tid)
{
	return map_get(&tracker->tasks, tid, 0);
}

struct group *group_add(struct tracker *tracker, u32 tgid, struct identity parent)
{
	struct group *group = calloc(1, sizeof(*group));

	if (!group || map_put(&tracker->groups, tgid, 0, group)) {
		free(group);
		return NULL;
	}
	group->who = (struct identity){ ++tracker->births, tgid, tgid };
	group->parent = parent;
	group->wait_status = STATUS_UNKNOWN;
	return group;
}

static int index_task(struct tracker *tracker, struct task *task, u32 tid)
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

struct task *task_add(struct tracker *tracker, struct group *group, u32 tid, union comm comm)
{
	struct task *task = calloc(1, sizeof(*task));

	if (!task)
		return NULL;
	*task = (struct task){ tid, group, .old_comm = comm, .wait_status = STATUS_UNKNOWN };
	LIST_INSERT_HEAD(&group->tasks, task, siblings);
	group->live++;
	task_rename(task, comm);
	return index_task(tracker, task, tid) ? NULL : task;
}

/* For one that /proc shows. The record of its birth may still be unread. */
struct task *task_add_listed(struct tracker *tracker, struct group *group, u32 tid, union comm comm)
{
	struct task *task = task_add(tracker, group, tid, comm);

	if (task)
		task->read_at = tracker_now(tracker);
	return task;
}

struct task *task_need(struct tracker *tracker, u32 tid)
{
	int proc = tracker->config->target->proc, tgid;
	struct proc_entry thread = { 0 }, leader = { 0 };
	struct task *task = task_find(tracker, tid);
	struct group *group;

	if (task)
		return task;
	/* One that has gone already is taken for a process of its own. */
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
	struct group *group = task->group;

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
	task->thread = thread_need(&tracker->ledger->processes, task->group->process, task->tid);
	if (task->thread) {
		task->thread->tid = task->tid;
		task->thread->comm = task->comm;
		thread_pin(task->thread, true);
	}
	return task->thread;
}

static void leave_rows(struct task *task)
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
	leave_rows(task);
	return index_task(tracker, task, tid);
}

static void task_free(struct task *task)
{
	free(task->exec);
	free(task);
}

/* A process ends with its last task's last switch. */
static int group_end(struct tracker *tracker, struct group *group, u64 time)
{
	struct event event = { .kind = EVENT_ENDED };
	int result = 0;

	if (group->process) {
		tracker->alive--;
		process_pin(group->process, false);
		if (group->member)
			process_leave(group->process, sat_sub(time, tracker->started));
		if (group->process->life == LIFE_LISTED)
			result = tracker_tell(tracker, group, &event,
					      max_u64(time, tracker->started));
	}
	frames_forget_group(tracker, group);
	if (map_get(&tracker->groups, group->who.tgid, 0) == group)
		map_remove(&tracker->groups, group->who.tgid, 0);
	free(group);
	return result;
}

int task_remove(struct tracker *tracker, struct task *task, u64 time)
{
	struct group *group = task->group;
	int result = task->exiting ? 0 : group_exit(tracker, task, time);

	if (task->state == TASK_RUNNING && tracker->cpus[task->cpu].task == task)
		tracker->cpus[task->cpu].task = NULL;
	unindex_task(tracker, task, task->tid);
	unindex_task(tracker, task, group->who.tgid);
	frames_forget_task(tracker, task, time);
	if (group->execer == task)
		group->execer = NULL;
	/*
	 * A thread that execs goes by the main thread's id for a while before any record says so.
	 */
	if (!result && group->execer && task->tid == group->who.tgid)
		result = index_task(tracker, group->execer, task->tid);
	leave_rows(task);
	LIST_REMOVE(task, siblings);
	task_free(task);
	return LIST_EMPTY(&group->tasks) && group_end(tracker, group, time) ? -ENOMEM : result;
}

static void group_free(void *item)
{
	struct group *group = item;

	for (struct task *task = LIST_FIRST(&group->tasks), *next; task; task = next) {
		next = LIST_NEXT(task, siblings);
		task_free(task);
	}
	free(group);
}

void tasks_clear(struct tracker *tracker)
{
	frames_forget(tracker, 0);
	callees_clear(tracker);
	map_clear(&tracker->groups, group_free);
	map_clear(&tracker->tasks, NULL);
	map_clear(&tracker->members, NULL);
}
