// SPDX-License-Identifier: MIT
/* The call stacks of --func, moved by the rules of account/frames.h. */
#include "account/frames.h"

#include <unistd.h>

#include "tracefs/tracker.h"

/* It lasts while it has a call on it. */
struct stored_stack {
	struct call_stack stack;
	struct frame *under; /* by depth, from 1 */
	u64 room;
};

static void stack_free(void *item)
{
	struct stored_stack *stored = item;

	if (stored)
		free(stored->under);
	free(stored);
}

static void pop(struct stored_stack *stored)
{
	frame_pop(&stored->stack,
		  stored->stack.depth > 1 ? &stored->under[stored->stack.depth - 1] : NULL);
}

static int unwind(struct ledger *ledger, struct stored_stack *stored, const struct probe_hit *hit,
		  bool entry)
{
	for (; frame_is_over(&stored->stack, hit, entry); pop(stored))
		if (ledger_count(ledger, function_subject(stored->stack.top.function)))
			return -ENOMEM;
	return 0;
}

static int enter(struct ledger *ledger, struct stored_stack *stored, const struct probe_hit *hit,
		 u64 clock_ns)
{
	if (ledger_count(ledger, entries_subject(hit_index(hit->cookie))))
		return -ENOMEM;
	if (hit->cookie & HIT_COUNT_ONLY)
		return ledger_count(ledger, function_subject(hit_index(hit->cookie)));
	if (unwind(ledger, stored, hit, true))
		return -ENOMEM;
	if (stored->stack.depth && stored->stack.depth >= stored->room) {
		struct frame *under =
			reallocarray(stored->under, 2 * stored->stack.depth + 8, sizeof(*under));

		if (!under)
			return -ENOMEM;
		stored->under = under;
		stored->room = 2 * stored->stack.depth + 8;
	}
	if (stored->stack.depth)
		stored->under[stored->stack.depth] = stored->stack.top;
	frame_push(&stored->stack, hit, clock_ns);
	return 0;
}

static int leave(struct ledger *ledger, struct stored_stack *stored, const struct probe_hit *hit,
		 u64 clock_ns)
{
	struct timing *timing;
	struct sample sample;

	if (unwind(ledger, stored, hit, false))
		return -ENOMEM;
	if (!frame_ends(&stored->stack, hit))
		return 0;
	timing = ledger_timing(ledger, function_subject(hit_index(hit->cookie)));
	sample = frame_sample(&stored->stack, hit->time, clock_ns);
	pop(stored);
	if (hit->cookie & HIT_TAIL_CALL &&
	    ledger_count(ledger, tail_calls_subject(hit_index(hit->cookie))))
		return -ENOMEM;
	return timing ? distribution_add(&timing->recent, sample, ledger->scales[0]) : -ENOMEM;
}

int frames_take(struct tracker *tracker, u32 tid, const struct probe_hit *hit)
{
	const struct task *task = member_task(tracker, tid);
	struct ledger *ledger = tracker->config->ledger;
	u64 process = task ? task->group->who.birth : 0, id = frame_stack_id(hit, tid);
	u64 clock_ns = task ? clock_read(&task->clock, hit->time) : 0;
	struct stored_stack *stored;
	int result = 0;

	if (hit->cookie & HIT_OWN ?
		    tid != (u32)getpid() :
		    !task || hit->time < max_u64(tracker->started, tracker->calls_blind_until))
		return 0;
	stored = map_need(&tracker->stacks, process, id, NULL, sizeof(*stored));
	if (!stored)
		return -ENOMEM;
	if (hit->cookie & HIT_ENTER)
		result = enter(ledger, stored, hit, clock_ns);
	if (!result && hit_is(hit, HIT_LEAVE))
		result = leave(ledger, stored, hit, clock_ns);
	if (!stored->stack.depth)
		stack_free(map_remove(&tracker->stacks, process, id));
	return result;
}

void frames_forget_task(struct tracker *tracker, const struct task *task)
{
	stack_free(map_remove(&tracker->stacks, task->group->who.birth, task->tid));
}

void frames_forget(struct tracker *tracker)
{
	map_clear(&tracker->stacks, stack_free);
}
