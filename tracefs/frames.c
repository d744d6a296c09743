// SPDX-License-Identifier: MIT
#include "tracefs/frames.h"

/* The function's callee in the call tree, or NULL if it has none or there is no tree. */
static const struct callee *callee_of(const struct tracker *tracker, u32 index)
{
	const struct function *function = tracker->config->plan.functions.items[index];

	return tracker->calls && function->callee.name ? &function->callee : NULL;
}

void frames_save_top(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);

	if (stack->depth >= stored->room) {
		u64 room = 2 * stack->depth + 8;
		struct frame *under = reallocarray(stored->under, room, sizeof(*under));

		if (!under) {
			stack->tally->error = -ENOMEM;
			return;
		}
		stored->under = under;
		stored->room = room;
	}
	stored->under[stack->depth] = stack->top;
}

void frames_pop(struct call_stack *stack, const struct probe_hit *hit, bool timed)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);
	u64 under = stack->depth - 1;

	if (callee_of(stored->tracker, stack->top.function))
		path_leave(stored->tracker->calls, &stored->path, timed ? hit->time : 0);
	frame_pop(stack, under && under < stored->room ? &stored->under[under] : NULL);
}

void frames_note_entry(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);
	const struct callee *callee = callee_of(stored->tracker, hit_function(hit->cookie));

	if (callee && path_enter(stored->tracker->calls, &stored->path, callee, hit->time))
		stack->tally->error = -ENOMEM;
	else if (callee && hit->cookie & HIT_COUNT_ONLY)
		path_leave(stored->tracker->calls, &stored->path, 0);
}

void frames_repeat(long (*step)(u32 index, void *context), void *context)
{
	for (u32 index = 0; !step(index, context); index++)
		;
}

/* The first word of a stack's key in tracker->stacks. */
static u64 process_word(const struct task *task)
{
	return task ? task->group->who.birth : 0;
}

struct stored_stack *frames_find(const struct tracker *tracker, const struct task *task, u64 id)
{
	return map_get(&tracker->stacks, process_word(task), id);
}

struct stored_stack *frames_need(struct tracker *tracker, const struct task *task, u64 id)
{
	struct stored_stack *stored =
		map_need(&tracker->stacks, process_word(task), id, NULL, sizeof(*stored));

	if (stored) {
		stored->tracker = tracker;
		stored->stack.tally = &tracker->tally;
	}
	return stored;
}

/* Nothing shows whether a goroutine still exists at @time, so its calls end at their last event. */
static void stack_free(struct stored_stack *stored, u64 time)
{
	if (!stored)
		return;
	path_close(stored->tracker->calls, &stored->path, stored->goroutine ? 0 : time);
	free(stored->under);
	free(stored);
}

void frames_drop_if_empty(struct tracker *tracker, const struct task *task, u64 id)
{
	const struct stored_stack *stored = frames_find(tracker, task, id);

	if (!stored->stack.depth && !stored->path.depth)
		stack_free(map_remove(&tracker->stacks, process_word(task), id), 0);
}

void frames_forget_task(struct tracker *tracker, const struct task *task, u64 time)
{
	stack_free(map_remove(&tracker->stacks, process_word(task), task->tid), time);
}

void frames_forget_group(struct tracker *tracker, const struct group *group)
{
	for (size_t at = 0; group->other_stacks && at < tracker->stacks.room;) {
		struct map_entry entry = tracker->stacks.entries[at];

		/* Removing an entry may move a later one into its place. */
		if (entry.value && entry.key[0] == group->who.birth)
			stack_free(map_remove(&tracker->stacks, entry.key[0], entry.key[1]), 0);
		else
			at++;
	}
}

void frames_forget(struct tracker *tracker, u64 time)
{
	struct stored_stack *stored;

	map_for_each(stored, &tracker->stacks)
		stack_free(stored, time);
	map_clear(&tracker->stacks, NULL);
}
