// SPDX-License-Identifier: MIT
#include "tracefs/exits.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "tracefs/frames.h"
#include "tracefs/members.h"
#include "tracefs/tasks.h"

#define SIGNAL_QUEUED 0 /* signal_generate's result */

static bool kills_by_default(int signal)
{
	static const char harmless[] = { SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP,
					 SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };

	return !memchr(harmless, signal, sizeof(harmless));
}

/* As in the kernel, the first cause stands. */
static void set_status(struct thread_group *group, int wait_status)
{
	if (group->wait_status == STATUS_UNKNOWN)
		group->wait_status = wait_status;
}

static int on_exit_call(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find(tracker, event->tid);
	int wait_status = W_EXITCODE((int)(event_number(event, 0) & 0xff), 0);

	if (task && event->format->spec.variant)
		set_status(task->group, wait_status);
	else if (task)
		task->wait_status = wait_status;
	return 0;
}

static int on_signal_sent(struct tracker *tracker, const struct trace_event *event)
{
	u32 tid = (u32)event_number(event, 0);
	const struct task *task = task_find(tracker, tid);
	struct thread_group *group = task ? task->group : map_get(&tracker->groups, tid, 0);
	int signal = (int)event_number(event, 1);

	if (group && event_number(event, 2) == SIGNAL_QUEUED && kills_by_default(signal))
		group->last_signal = signal;
	return 0;
}

/* A fatal signal that dumps no core reaches each thread as SIGKILL. */
static int on_signal_taken(struct tracker *tracker, const struct trace_event *event)
{
	const struct task *task = task_find(tracker, event->tid);
	int signal = (int)event_number(event, 0);

	if (task && event_number(event, 1) == (uintptr_t)SIG_DFL && kills_by_default(signal))
		set_status(task->group, signal == SIGKILL && task->group->last_signal ?
						task->group->last_signal :
						signal);
	return 0;
}

/* Notes that @task is exiting, and logs its process's exit if no other task is live. */
static int group_exit(struct tracker *tracker, struct task *task, u64 time)
{
	struct thread_group *group = task->group;
	struct event event = { .kind = EVENT_EXIT };

	task->exiting = true;
	if (views_notify(tracker, on_exiting, task))
		return -ENOMEM;
	if (--group->live || group->exited || !group->process)
		return 0;
	group->exited = true;
	tracker->unexited--;
	if (!group->member)
		return 0;
	set_status(group, task->wait_status);
	process_exit(group->process, group->wait_status);
	event.wait_status = group->wait_status;
	return tracker_tell(tracker, group, &event, time);
}

/* A process ends with its last task's last switch. */
static int group_end(struct tracker *tracker, struct thread_group *group, u64 time)
{
	struct event event = { .kind = EVENT_ENDED };
	int result = 0;

	if (group->process) {
		tracker->alive--;
		process_pin(group->process, false);
		if (group->member)
			group_end_period(tracker, group, time);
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

int task_end(struct tracker *tracker, struct task *task, u64 time)
{
	struct thread_group *group = task->group;
	bool main_thread = task->tid == group->who.tgid;
	int result = task->exiting ? 0 : group_exit(tracker, task, time);

	if (!result && group->member)
		result = views_notify(tracker, on_checkpoint, task, time);
	frames_forget_task(tracker, task, time);
	if (group->execer == task)
		group->execer = NULL;
	task_delete(tracker, task);
	/* A thread that execs has the main thread's id for a while before any record says so. */
	if (!result && group->execer && main_thread)
		result = task_index(tracker, group->execer, group->who.tgid);
	return LIST_EMPTY(&group->tasks) && group_end(tracker, group, time) ? -ENOMEM : result;
}

int tasks_end_gone(struct tracker *tracker, u64 time)
{
	struct vec gone = { 0 };
	struct task *task;
	int result = 0;

	map_for_each(task, &tracker->tasks) {
		if (!task->gone_by || task->gone_by > time)
			continue;
		task->gone_by = 0; /* a task can be in the table under two ids */
		if (vec_push(&gone, task))
			result = -ENOMEM;
	}
	vec_for_each(task, &gone) {
		if (task_end(tracker, task, time))
			result = -ENOMEM;
	}
	vec_clear(&gone, NULL);
	return result;
}

static int on_task_exit(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find(tracker, event->tid);

	return task && !task->exiting ? group_exit(tracker, task, event->record->time) : 0;
}

const struct event_spec exit_events[] = {
	{ "syscalls", "sys_enter_exit", on_exit_call, false, { "error_code" } },
	{ "syscalls", "sys_enter_exit_group", on_exit_call, true, { "error_code" } },
	{ "signal", "signal_generate", on_signal_sent, 0, { "pid", "sig", "result" } },
	{ "signal", "signal_deliver", on_signal_taken, 0, { "sig", "sa_handler" } },
	{ "sched", "sched_process_exit", on_task_exit },
	{ 0 },
};
