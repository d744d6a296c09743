// SPDX-License-Identifier: MIT
#include "tracefs/placement.h"

#include <linux/sched.h>

#include "tracefs/members.h"
#include "tracefs/tasks.h"

static void lose_process(const struct tracker *tracker, u64 time)
{
	if (time >= tracker->started)
		tracker->ledger->lost.counts[LOSS_PROCESSES]++;
}

/* Looks up the cgroup that a process is in, or exited in. With no answer, @group is unchanged. */
static int look_up(struct tracker *tracker, struct thread_group *group, u64 time)
{
	enum cgroup_side side;

	if (cgroups_find_process(&tracker->cgroups, group->who.tgid, time, &side))
		return -ENOMEM;
	if (side != CGROUP_UNKNOWN) {
		group->cgroup = side;
		group->looked_up_at = tracker_now(tracker);
	}
	return 0;
}

/* Sets a process's side, and looks it up if it is unknown. If it stays unknown, counts a loss. */
static int place(struct tracker *tracker, struct thread_group *group, enum cgroup_side side,
		 bool was_member, u64 time)
{
	group->cgroup = side;
	group->looked_up_at = 0;
	if (side == CGROUP_UNKNOWN && look_up(tracker, group, time))
		return -ENOMEM;
	if (group->cgroup == CGROUP_UNKNOWN && (!was_member || !tracker->rule->follow))
		lose_process(tracker, time);
	return 0;
}

/* No record says where CLONE_INTO_CGROUP puts a child, unless that cgroup was empty until then. */
static enum cgroup_side birthplace(const struct tracker *tracker, const struct task *parent,
				   u64 flags)
{
	if (tracker->rule->kind != TARGET_CGROUP || !(flags & CLONE_INTO_CGROUP))
		return parent->group->cgroup;
	return parent->populated.any ? parent->populated.side : CGROUP_UNKNOWN;
}

int placement_of_child(struct tracker *tracker, const struct task *parent,
		       struct thread_group *child, u64 flags, u64 time)
{
	if (place(tracker, child, birthplace(tracker, parent, flags), parent->group->member, time))
		return -ENOMEM;
	/* The parent was looked up after this fork, and may have moved in between. */
	if (!(flags & CLONE_INTO_CGROUP) && time < parent->group->looked_up_at)
		return look_up(tracker, child, time);
	return 0;
}

/* The fields that the specs of the cgroup events name. */
enum {
	HIERARCHY, /* 0 for cgroup v2 */
	CGROUP_ID,
	CGROUP_PATH,
	MOVED_PID,
	IS_POPULATED = MOVED_PID,
};

static enum cgroup_side side_of_event(struct tracker *tracker, const struct trace_event *event)
{
	return cgroups_place(&tracker->cgroups, event_number(event, CGROUP_ID),
			     event_text(event, CGROUP_PATH));
}

static int on_cgroup_move(struct tracker *tracker, const struct trace_event *event)
{
	u64 time = event->record->time;
	struct thread_group *group;
	struct task *task;
	bool unplaced;

	if (event_number(event, HIERARCHY))
		return 0;
	task = task_find_or_add(tracker, (u32)event_number(event, MOVED_PID));
	if (!task)
		return -ENOMEM;
	group = task->group;
	if (task->tid != group->who.tgid)
		return 0;
	/* A look-up that came after this move did not show where the process was before it. */
	unplaced = time < group->looked_up_at && !group->process;
	if (place(tracker, group, side_of_event(tracker, event), group->member, time))
		return -ENOMEM;
	if (unplaced && group->cgroup == CGROUP_OUTSIDE)
		lose_process(tracker, time);
	return group_change(tracker, group, CHANGE_CGROUP, group->cgroup == CGROUP_INSIDE, time);
}

/*
 * In a fork, this comes before the record of the new task: first for its cgroup, then for the
 * ancestors.
 */
static int on_cgroup_populated(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = task_find(tracker, event->tid);
	enum cgroup_side side;

	if (event_number(event, HIERARCHY) || !event_number(event, IS_POPULATED))
		return 0;
	side = side_of_event(tracker, event);
	if (task && task->call == CALL_CLONE3 && !task->populated.any) {
		task->populated.any = true;
		task->populated.side = side;
	}
	return 0;
}

static int on_cgroup_made(struct tracker *tracker, const struct trace_event *event)
{
	if (event_number(event, HIERARCHY))
		return 0;
	return cgroups_made(&tracker->cgroups, event_number(event, CGROUP_ID),
			    event_text(event, CGROUP_PATH));
}

static int on_cgroup_removed(struct tracker *tracker, const struct trace_event *event)
{
	if (!event_number(event, HIERARCHY))
		cgroups_removed(&tracker->cgroups, event_number(event, CGROUP_ID));
	return 0;
}

// clang-format off
const struct event_spec cgroup_events[] = {
	{ "cgroup", "cgroup_rmdir", on_cgroup_removed, 0, { "root", "id" } },
	{ "cgroup", "cgroup_mkdir", on_cgroup_made, 0, { "root", "id", "path" } },
	{ "cgroup", "cgroup_notify_populated", on_cgroup_populated, 0,
	  { "root", "id", "path", "val" }, .optional = true },
	{ "cgroup", "cgroup_attach_task", on_cgroup_move, 0,
	  { "dst_root", "dst_id", "dst_path", "pid" } },
	{ 0 },
};
// clang-format on
