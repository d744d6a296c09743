// SPDX-License-Identifier: MIT
#include "tracefs/frames.h"

#include "tracefs/spans.h"

/* The function's callee in the call tree, or NULL if it has none or there is no tree. */
static const struct callee *callee_of(const struct tracker *tracker, u32 index)
{
	const struct function *function = tracker->config->plan.functions.items[index];

	return tracker->calls && function->callee.name ? &function->callee : NULL;
}

/* The level of the top call, or NULL if memory ran out. */
static struct stack_level *top_level(struct stored_stack *stored)
{
	u64 depth = stored->stack.depth, room = 2 * depth + 2;

	if (depth >= stored->room) {
		struct stack_level *levels = reallocarray(stored->levels, room, sizeof(*levels));

		if (!levels) {
			stored->stack.tally->error = -ENOMEM;
			return NULL;
		}
		stored->levels = levels;
		stored->room = room;
	}
	return &stored->levels[depth];
}

void frames_save_top(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stack_level *level = top_level(container_of(stack, struct stored_stack, stack));

	if (level)
		level->frame = stack->top;
}

void frames_pop(struct call_stack *stack, const struct probe_hit *hit, bool timed)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);
	u64 under = stack->depth - 1;

	if (callee_of(stored->tracker, stack->top.function))
		path_leave(stored->tracker->calls, &stored->path, timed ? hit->time : 0);
	frame_pop(stack, under && under < stored->room ? &stored->levels[under].frame : NULL);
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

/* The task that made @hit, or NULL unless the top call makes a span. */
static struct task *span_task(const struct stored_stack *stored, const struct probe_hit *hit)
{
	if (stored->stack.top.step_only || !config_has_function_spans(stored->tracker->config))
		return NULL;
	return (struct task *)(uintptr_t)hit->thread;
}

static const struct spent *mark_at(const struct stored_stack *stored, u64 depth)
{
	return !stored->goroutine && depth < stored->room ? &stored->levels[depth].mark : NULL;
}

void frames_begin_span(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);
	struct task *task = span_task(stored, hit);
	struct stack_level *level = task && !stored->goroutine ? top_level(stored) : NULL;

	if (!level)
		return;
	level->mark = task->spans->thread.spent;
	task->spans->thread.latest_entry = hit->time;
	if (stack->depth == 1 && !(hit->cookie & HIT_KERNEL))
		span_mark(&task->spans->thread, MARK_CALL, hit->time);
}

void frames_end_span(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	struct stored_stack *stored = container_of(stack, struct stored_stack, stack);
	struct task *task = span_task(stored, hit);

	if (task && spans_end_call(stored->tracker, task, mark_at(stored, stack->depth),
				   function_subject(stack->top.function),
				   frame_sample(&stack->top, hit->time, clock_ns), hit->time))
		stack->tally->error = -ENOMEM;
}

int frames_take_open(struct tracker *tracker, u64 time)
{
	const struct stored_stack *stored;

	map_for_each(stored, &tracker->stacks) {
		struct task *task = stored->goroutine ? NULL : member_task(tracker, stored->tid);
		struct span_owner thread;

		if (stored->goroutine ? !stored->group->member || stored->group->exited :
					!task || task->exiting)
			continue;
		thread = task ? span_owner_of(tracker, task, time) :
				(struct span_owner){ stored->group->who, stored->group->comm };
		for (u64 depth = stored->stack.depth; depth; depth--)
			if (spans_take_open_frame(&tracker->reporter, &thread,
						  depth == stored->stack.depth ?
							  &stored->stack.top :
							  &stored->levels[depth].frame,
						  mark_at(stored, depth), time))
				return -ENOMEM;
	}
	return 0;
}

void frames_repeat(long (*body)(u32 index, void *context), void *context)
{
	for (u32 index = 0; !body(index, context); index++)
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

struct stored_stack *frames_find_or_add(struct tracker *tracker, const struct task *task, u64 id)
{
	struct stored_stack *stored =
		map_find_or_add(&tracker->stacks, process_word(task), id, NULL, sizeof(*stored));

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
	free(stored->levels);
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

void frames_forget_group(struct tracker *tracker, const struct thread_group *group)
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
