/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Stores the call stacks for the state machine in account/call_stack.h. */
#pragma once

#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/tasks.bpf.h"
#include "bpf/views/slow.bpf.h"

#define MOST_POPS 65536

/*
 * `stacks` holds goroutines' stacks and kernel stacks, and `frames` the frames under the top of any
 * stack. No event says when those are gone, so the least recently used are evicted. A call whose
 * frame is evicted is untimed.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct stack_key);
	__type(value, struct call_stack);
} stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct stack_key);
	__type(value, struct frame);
} frames SEC(".maps");

static __always_inline struct stack_key stack_key_of(const struct probe_hit *hit, u64 depth)
{
	const struct task_struct *task = current_task();

	return (struct stack_key){ process_key(task), frame_stack_id(hit, task->pid), depth };
}

BACK_END void frames_save_top(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stack_key key = stack_key_of(hit, stack->depth);
	struct frame under = stack->top;

	bpf_map_update_elem(&frames, &key, &under, BPF_ANY);
}

BACK_END void frames_pop(struct call_stack *stack, const struct probe_hit *hit, bool timed)
{
	const struct frame *under = NULL;
	struct stack_key key;

	if (stack->depth > 1) {
		key = stack_key_of(hit, stack->depth - 1);
		under = bpf_map_lookup_elem(&frames, &key);
	}
	frame_pop(stack, under);
	if (under)
		bpf_map_delete_elem(&frames, &key);
}

BACK_END void frames_note_entry(struct call_stack *stack, const struct probe_hit *hit)
{
}

/* A thread's own outermost call is marked in the thread's state, and any other under a key. */
static __always_inline bool is_outermost(const struct call_stack *stack,
					 const struct probe_hit *hit)
{
	return stack->depth == 1 && !(hit->cookie & HIT_KERNEL);
}

static __always_inline bool may_be_slow(const struct call_stack *stack)
{
	return view_is_on(VIEW_SLOW) && view_is_on(VIEW_FUNC) && !stack->top.step_only;
}

/* These two are not inlined, because their callers have no stack to spare. */
__noinline int mark_top_call(const struct call_stack *stack, const struct probe_hit *hit)
{
	struct stack_key key;

	if (!stack || !hit || !may_be_slow(stack))
		return 0;
	key = stack_key_of(hit, stack->depth);
	slow_on_push(hit, is_outermost(stack, hit) ? NULL : &key);
	return 0;
}

__noinline int judge_top_call(const struct call_stack *stack, const struct probe_hit *hit, u64 ns,
			      u64 oncpu_ns)
{
	struct stack_key key;

	if (!stack || !hit || !may_be_slow(stack))
		return 0;
	key = stack_key_of(hit, stack->depth);
	slow_on_return(hit, is_outermost(stack, hit) ? NULL : &key,
		       function_subject(stack->top.function), (struct sample){ ns, oncpu_ns });
	return 0;
}

BACK_END void frames_note_push(struct call_stack *stack, const struct probe_hit *hit)
{
	if (view_is_on(VIEW_SLOW))
		mark_top_call(stack, hit);
}

BACK_END void frames_note_end(struct call_stack *stack, const struct probe_hit *hit,
			      struct sample sample)
{
	if (view_is_on(VIEW_SLOW))
		judge_top_call(stack, hit, sample.ns, sample.oncpu_ns);
}

BACK_END void frames_repeat(long (*step)(u32 index, void *context), void *context)
{
	bpf_loop(MOST_POPS, step, context, 0);
}

/* The stack that a hit is on, or NULL. @slot is that of its thread, if it has one. */
static __always_inline struct call_stack *stack_of(const struct probe_hit *hit, u32 slot)
{
	static const struct call_stack empty;
	struct call_stack *stack;
	struct stack_key key;

	if (likely(!(hit->cookie & (HIT_GO | HIT_KERNEL | HIT_OWN))))
		return thread_stacks_at(slot);
	key = stack_key_of(hit, 0);
	stack = bpf_map_lookup_elem(&stacks, &key);
	if (!stack && hit->cookie & HIT_ENTER &&
	    !bpf_map_update_elem(&stacks, &key, &empty, BPF_ANY))
		stack = bpf_map_lookup_elem(&stacks, &key);
	return stack;
}
