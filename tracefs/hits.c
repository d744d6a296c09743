// SPDX-License-Identifier: MIT
#include "tracefs/hits.h"

#include <unistd.h>

#include "account/call_stack.h"
#include "tracefs/frames.h"

/* @task is NULL for a hit in procstat itself. */
static int take_call(struct tracker *tracker, struct task *task, u32 tid, struct probe_hit *hit)
{
	u64 id = frame_stack_id(hit, tid), steps;
	struct stored_stack *stored;

	if (hit_trap(hit->cookie) != TRAP_NONE)
		tally_count(&tracker->tally,
			    (struct destination){ file_traps_subject(hit_file(hit->cookie),
								     hit_trap(hit->cookie)) },
			    1);
	if (!(hit->cookie & HIT_ENTER) && !frames_find(tracker, task, id))
		return tracker->tally.error;
	stored = frames_find_or_add(tracker, task, id);
	if (!stored)
		return -ENOMEM;
	stored->tid = tid;
	stored->group = task ? task->group : NULL;
	hit->thread = (uintptr_t)task;
	stored->goroutine = hit->cookie & HIT_GO;
	if (task && id != tid)
		task->group->other_stacks = true;
	/* A function's entry or exit shows that the kernel calls above it are over. */
	if (hit->cookie & (HIT_ENTER | HIT_RETURN_SITE) || hit_is(hit, HIT_LEAVE))
		path_leave_kernel(tracker->calls, &stored->path, 0, 0);
	steps = stack_take_hit(&stored->stack, hit, task ? clock_read(&task->clock, hit->time) : 0,
			       false);
	traps_count(&stored->path.traps, hit->cookie);
	frames_drop_if_empty(tracker, task, id);
	for (; task && steps; steps >>= MAX_STEPS)
		if (views_notify(tracker, on_point, task, HIT_POINT | (u16)steps, hit->time))
			return -ENOMEM;
	return tracker->tally.error;
}

int hits_take(struct tracker *tracker, u32 tid, struct probe_hit *hit)
{
	struct task *task = member_task(tracker, tid);

	if (hit->cookie & HIT_OWN)
		return tid == (u32)getpid() ? take_call(tracker, NULL, tid, hit) : 0;
	if (!task || hit->time < tracker->started)
		return 0;
	if (hit_moves_stack(hit->cookie) && hit->time >= tracker->calls_blind_until &&
	    take_call(tracker, task, tid, hit))
		return -ENOMEM;
	return hit_is(hit, HIT_POINT) ?
		       views_notify(tracker, on_point, task, hit->cookie, hit->time) :
		       0;
}
