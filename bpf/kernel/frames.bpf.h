/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Stores the call stacks for the state machine in account/call_stack.h. */
#pragma once

#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/spans.bpf.h"
#include "bpf/kernel/tasks.bpf.h"

#define MOST_POPS 65536

/*
 * No event says when the entries of these maps are gone, so the least recently used are evicted. A
 * call whose frame is evicted is untimed, and one whose mark is evicted has no budget.
 */
#define STACK_MAP(name, element)                     \
	struct {                                     \
		__uint(type, BPF_MAP_TYPE_LRU_HASH); \
		__type(key, struct stack_key);       \
		__type(value, element);              \
	} name SEC(".maps");

STACK_MAP(stacks, struct call_stack) /* goroutines' stacks and kernel stacks */
STACK_MAP(frames, struct frame)	     /* the frames under the top of any stack */
STACK_MAP(span_marks, struct spent)  /* the marks of nested calls and of kernel functions */

static __always_inline struct stack_key stack_key_of(const struct probe_hit *hit, u64 depth)
{
	const struct task_struct *task = current_task();

	return (struct stack_key){ process_key(task), frame_stack_id(hit, task->pid), depth };
}

BACK_END void frames_save_top(struct call_stack *stack, const struct probe_hit *hit)
{
	struct stack_key key = stack_key_of(hit, stack->depth);
	struct frame under = stack->top; /* on Linux 6.1 a helper cannot read @stack itself */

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

/* NULL unless the top call makes a span. */
static __always_inline struct span_thread *span_thread_for(const struct call_stack *stack,
							   const struct probe_hit *hit)
{
	return config.function_spans && stack && hit && !stack->top.step_only ?
		       span_threads_at((u32)hit->thread) :
		       NULL;
}

/* These two are not inlined, so that their keys are on the BPF stack only while they run. */
__noinline int begin_call_span(const struct call_stack *stack, const struct probe_hit *hit)
{
	struct span_thread *thread = span_thread_for(stack, hit);
	struct stack_key key;

	if (!thread || hit->cookie & HIT_GO)
		return 0;
	if (is_outermost(stack, hit)) {
		span_mark(thread, MARK_CALL, hit->time);
	} else {
		key = stack_key_of(hit, stack->depth);
		thread->latest_entry = hit->time;
		bpf_map_update_elem(&span_marks, &key, &thread->spent, BPF_ANY);
	}
	return 0;
}

__noinline int end_call_span(const struct call_stack *stack, const struct probe_hit *hit,
			     u64 clock_ns)
{
	const struct span_thread *thread = span_thread_for(stack, hit);
	const struct spent *from = NULL;

	if (!thread)
		return 0;
	if (!(hit->cookie & HIT_GO)) {
		struct stack_key key = stack_key_of(hit, stack->depth);

		from = is_outermost(stack, hit) ? &thread->marks[MARK_CALL].spent :
						  bpf_map_lookup_elem(&span_marks, &key);
	}
	span_end_call((u32)hit->thread, thread, from, function_subject(stack->top.function),
		      frame_sample(&stack->top, hit->time, clock_ns), hit->time);
	return 0;
}

BACK_END void frames_begin_span(struct call_stack *stack, const struct probe_hit *hit)
{
	if (config.function_spans)
		begin_call_span(stack, hit);
}

BACK_END void frames_end_span(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	if (config.function_spans)
		end_call_span(stack, hit, clock_ns);
}

BACK_END void frames_repeat(long (*body)(u32 index, void *context), void *context)
{
	bpf_loop(MOST_POPS, body, context, 0);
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
