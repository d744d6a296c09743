// SPDX-License-Identifier: MIT
#include "tracefs/renames.h"

#include <string.h>
#include <sys/prctl.h>

#include "tracefs/tasks.h"

static int on_prctl(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task;

	if (event_number(event, 0) != PR_SET_NAME)
		return 0;
	task = task_find_or_add(tracker, event->tid);
	if (!task)
		return -ENOMEM;
	task->naming_itself = true;
	return 0;
}

enum likelihood {
	UNLIKELY,
	POSSIBLE_CALLER, /* pthread_setname_np() would have used prctl() for the caller */
	POSSIBLE,
	CONFIRMED,
};

/*
 * /proc is read some milliseconds after the rename, when the thread may be gone or renamed again.
 */
static enum likelihood likelihood_of(const struct tracker *tracker, const struct task *task,
				     const struct task *caller, union comm from, union comm to,
				     u64 time)
{
	struct proc_entry now = { 0 };

	/* A thread that was first read from /proc after the rename already has the new name. */
	if (task->read_at > time && !strcmp(task->comm.text, to.text))
		return POSSIBLE;
	if (strcmp(task->comm.text, from.text) != 0)
		return UNLIKELY;
	proc_read(tracker->config->target->proc, (int)task->group->who.tgid, (int)task->tid, &now);
	if (!strcmp(now.name, to.text))
		return CONFIRMED;
	if (!strcmp(now.name, from.text))
		return UNLIKELY;
	return task == caller ? POSSIBLE_CALLER : POSSIBLE;
}

struct task *renamed_task(struct tracker *tracker, struct task *caller, union comm from,
			  union comm to, u64 time)
{
	enum likelihood best = UNLIKELY;
	struct task *task, *found = NULL;
	bool itself = caller->naming_itself || spawn_call_is_exec(caller->call);

	caller->naming_itself = false;
	if (itself)
		return caller;
	LIST_FOREACH(task, &caller->group->tasks, siblings) {
		enum likelihood likelihood = likelihood_of(tracker, task, caller, from, to, time);

		if (likelihood > best) {
			best = likelihood;
			found = task;
		}
		if (best == CONFIRMED)
			break;
	}
	return found;
}

const struct event_spec prctl_events[] = {
	{ "syscalls", "sys_enter_prctl", on_prctl, 0, { "option" } },
	{ 0 },
};
