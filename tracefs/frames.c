// SPDX-License-Identifier: MIT
/* Members' call stacks, moved by the rules of account/frames.h, for --func and --calls. */
#include "account/frames.h"

#include <unistd.h>

#include "tracefs/tracker.h"

/* It lasts while it has a call on it. */
struct stored_stack {
	struct call_stack stack;
	struct frame *under; /* by depth, from 1 */
	u64 room;
	/* The same calls, and kernel ones above them, if it is in the call tree. */
	struct call_path path;
	bool goroutine;
};

/* @time is as for path_close(). Nothing shows whether a goroutine is still there. */
static void stack_free(const struct tracker *tracker, struct stored_stack *stored, u64 time)
{
	if (!stored)
		return;
	path_close(tracker->calls, &stored->path, stored->goroutine ? 0 : time);
	free(stored->under);
	free(stored);
}

static void pop(const struct tracker *tracker, struct stored_stack *stored, u64 time)
{
	const struct function *function =
		tracker->config->plan.functions.items[stored->stack.top.function];

	frame_pop(&stored->stack,
		  stored->stack.depth > 1 ? &stored->under[stored->stack.depth - 1] : NULL);
	if (function->callee.name)
		path_leave(tracker->calls, &stored->path, time);
}

static int unwind(const struct tracker *tracker, struct stored_stack *stored,
		  const struct probe_hit *hit, bool entry)
{
	path_leave_kernel(tracker->calls, &stored->path, 0, 0);
	for (; frame_is_over(&stored->stack, hit, entry); pop(tracker, stored, 0))
		if (ledger_count(tracker->ledger, function_subject(stored->stack.top.function), 1))
			return -ENOMEM;
	return 0;
}

static int put_top_away(struct stored_stack *stored)
{
	u64 depth = stored->stack.depth;

	if (depth && depth >= stored->room) {
		struct frame *under = reallocarray(stored->under, 2 * depth + 8, sizeof(*under));

		if (!under)
			return -ENOMEM;
		stored->under = under;
		stored->room = 2 * depth + 8;
	}
	if (depth)
		stored->under[depth] = stored->stack.top;
	return 0;
}

static int enter(const struct tracker *tracker, struct stored_stack *stored,
		 const struct probe_hit *hit, u64 clock_ns)
{
	struct ledger *ledger = tracker->ledger;
	const struct function *function =
		tracker->config->plan.functions.items[hit_function(hit->cookie)];
	struct frame frame;

	if (unwind(tracker, stored, hit, true))
		return -ENOMEM;
	if (frame_go_on(&stored->stack, hit))
		return 0;
	if (ledger_count(ledger, entries_subject(hit_function(hit->cookie)), 1))
		return -ENOMEM;
	if (tracker->calls && function->callee.name &&
	    path_enter(tracker->calls, &stored->path, &function->callee, hit->time))
		return -ENOMEM;
	if (hit->cookie & HIT_COUNT_ONLY) {
		path_leave(tracker->calls, &stored->path, 0);
		return ledger_count(ledger, function_subject(hit_function(hit->cookie)), 1);
	}
	frame = frame_enter(&stored->stack, hit, clock_ns);
	if (put_top_away(stored))
		return -ENOMEM;
	frame_push(&stored->stack, &frame);
	return 0;
}

static int count_traps(struct ledger *ledger, const struct call_stack *stack)
{
	for (u32 kind = 0; kind < TRAP_NONE; kind++) {
		u64 traps = frame_traps(stack, kind);

		if (traps &&
		    ledger_count(ledger, function_traps_subject(stack->top.function, kind), traps))
			return -ENOMEM;
	}
	return 0;
}

static int leave(const struct tracker *tracker, struct stored_stack *stored,
		 const struct probe_hit *hit, u64 clock_ns)
{
	struct ledger *ledger = tracker->ledger;

	if (unwind(tracker, stored, hit, false))
		return -ENOMEM;
	for (bool ends = frame_leave(&stored->stack, hit); ends; pop(tracker, stored, hit->time)) {
		u32 function = stored->stack.top.function;

		ends = stored->stack.top.ends_under;
		if (count_traps(ledger, &stored->stack) ||
		    ledger_time(ledger, function_subject(function),
				frame_sample(&stored->stack, hit->time, clock_ns),
				tracker->config->scales[0]) ||
		    (hit->cookie & HIT_TAIL_CALL &&
		     ledger_count(ledger, tail_calls_subject(function), 1)))
			return -ENOMEM;
	}
	return 0;
}

static void drop_if_empty(struct tracker *tracker, const struct stored_stack *stored, u64 process,
			  u64 id)
{
	if (!stored->stack.depth && !stored->path.depth)
		stack_free(tracker, map_remove(&tracker->stacks, process, id), 0);
}

static int move_stack(struct tracker *tracker, struct stored_stack *stored, u32 tid,
		      const struct probe_hit *hit, u64 clock_ns)
{
	struct probe_hit other = *hit;
	int result = 0;

	stored->stack.ended_steps = 0;
	other.cookie = frame_return_site_cookie();
	if (hit->cookie & HIT_RETURN_SITE)
		result = leave(tracker, stored, &other, clock_ns);
	if (!result && hit->cookie & HIT_ENTER)
		result = enter(tracker, stored, hit, clock_ns);
	if (!result && hit_is(hit, HIT_LEAVE))
		result = leave(tracker, stored, hit, clock_ns);
	traps_count(&stored->stack.traps, hit->cookie);
	traps_count(&stored->path.traps, hit->cookie);
	for (u64 steps = stored->stack.ended_steps; !result && steps; steps >>= MAX_STEPS) {
		other.cookie = HIT_POINT | (u16)steps;
		result = marks_take(tracker, tid, &other);
	}
	return result;
}

int frames_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit)
{
	const struct task *task = member_task(tracker, tid);
	u64 process = task ? task->group->who.birth : 0, id = frame_stack_id(hit, tid);
	struct stored_stack *stored;
	int result;

	if (hit->cookie & HIT_OWN ?
		    tid != (u32)getpid() :
		    !task || hit->time < max_u64(tracker->started, tracker->calls_blind_until))
		return 0;
	if (hit_trap(hit->cookie) != TRAP_NONE &&
	    ledger_count(tracker->ledger,
			 file_traps_subject(hit_file(hit->cookie), hit_trap(hit->cookie)), 1))
		return -ENOMEM;
	if (!(hit->cookie & HIT_ENTER) && !map_get(&tracker->stacks, process, id))
		return 0;
	stored = map_need(&tracker->stacks, process, id, NULL, sizeof(*stored));
	if (!stored)
		return -ENOMEM;
	stored->goroutine = hit->cookie & HIT_GO;
	if (task && id != tid)
		task->group->other_stacks = true;
	result = move_stack(tracker, stored, tid, hit,
			    task ? clock_read(&task->clock, hit->time) : 0);
	drop_if_empty(tracker, stored, process, id);
	return result;
}

int frames_take_kernel(struct tracker *tracker, u32 tid, const struct callee *callee, u32 depth,
		       u64 time)
{
	const struct task *task = member_task(tracker, tid);
	struct call_tree *calls = tracker->calls;
	struct stored_stack *stored;
	int result = 0;

	if (!task || time < max_u64(tracker->started, tracker->calls_blind_until))
		return 0;
	stored = map_need(&tracker->stacks, task->group->who.birth, tid, NULL, sizeof(*stored));
	if (!stored)
		return -ENOMEM;
	path_leave_kernel(calls, &stored->path, depth + !callee, 0);
	/* A call whose callers were not seen has no place. */
	if (callee && stored->path.in_kernel == depth)
		result = path_enter(calls, &stored->path, callee, time);
	else if (!callee)
		path_leave_kernel(calls, &stored->path, depth, time);
	drop_if_empty(tracker, stored, task->group->who.birth, tid);
	return result;
}

void frames_forget_task(struct tracker *tracker, const struct task *task, u64 time)
{
	stack_free(tracker, map_remove(&tracker->stacks, task->group->who.birth, task->tid), time);
}

void frames_forget_group(struct tracker *tracker, const struct group *group)
{
	for (size_t at = 0; group->other_stacks && at < tracker->stacks.room;) {
		struct map_entry entry = tracker->stacks.entries[at];

		/* Removing an entry may move a later one into its place. */
		if (entry.value && entry.key[0] == group->who.birth)
			stack_free(tracker,
				   map_remove(&tracker->stacks, entry.key[0], entry.key[1]), 0);
		else
			at++;
	}
}

void frames_forget(struct tracker *tracker, u64 time)
{
	struct stored_stack *stored;

	map_for_each(stored, &tracker->stacks)
		stack_free(tracker, stored, time);
	map_clear(&tracker->stacks, NULL);
}
