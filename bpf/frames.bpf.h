/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The call stacks of --func, moved by the rules of account/frames.h. */
#ifndef BPF_FRAMES_BPF_H
#define BPF_FRAMES_BPF_H

#include "bpf/latency.bpf.h"
#include "bpf/tasks.bpf.h"

#define MOST_POPS 65536

struct stack_key {
	u64 process;
	u64 stack;
	u64 depth; /* of a frame that is put away; 0 for the stack itself */
};

/*
 * Nothing says when a goroutine or a coroutine is gone, so the least recently used make room. A
 * call that loses its frame that way is untimed.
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

static __always_inline void pop_frame(struct call_stack *stack, const struct stack_key *of)
{
	struct stack_key key = { of->process, of->stack, stack->depth - 1 };
	const struct frame *under = key.depth ? bpf_map_lookup_elem(&frames, &key) : NULL;

	frame_pop(stack, under);
	if (under)
		bpf_map_delete_elem(&frames, &key);
}

/* Returns 1 if the top call is not over. */
__noinline int give_up_top(struct call_stack *stack, struct stack_key *key,
			   const struct probe_hit *hit, u32 entry)
{
	if (!stack || !key || !hit || !frame_is_over(stack, hit, entry))
		return 1;
	latency_count(function_subject(stack->top.function));
	pop_frame(stack, key);
	return 0;
}

struct unwinding {
	struct call_stack *stack;
	struct stack_key *key;
	const struct probe_hit *hit;
	u32 entry;
};

static long unwind_step(u32 unused, const struct unwinding *unwinding)
{
	return give_up_top(unwinding->stack, unwinding->key, unwinding->hit, unwinding->entry) != 0;
}

static __always_inline void unwind(struct call_stack *stack, struct stack_key *key,
				   const struct probe_hit *hit, bool entry)
{
	struct unwinding unwinding = { stack, key, hit, entry };

	if (unlikely(frame_is_over(stack, hit, entry)))
		bpf_loop(MOST_POPS, unwind_step, &unwinding, 0);
}

static __always_inline struct stack_key stack_key_of(const struct probe_hit *hit)
{
	const struct task_struct *task = current_task();

	return (struct stack_key){ process_key(task), frame_stack_id(hit, task->pid) };
}

__noinline int enter_function(const struct probe_hit *hit, u64 clock_ns)
{
	static const struct call_stack empty;
	struct call_stack *stack;
	struct stack_key key;

	if (!hit)
		return 0;
	latency_count(entries_subject(hit_index(hit->cookie)));
	if (hit->cookie & HIT_COUNT_ONLY)
		return latency_count(function_subject(hit_index(hit->cookie)));
	key = stack_key_of(hit);
	stack = bpf_map_lookup_elem(&stacks, &key);
	if (!stack && !bpf_map_update_elem(&stacks, &key, &empty, BPF_ANY))
		stack = bpf_map_lookup_elem(&stacks, &key);
	if (!stack)
		return 0;
	unwind(stack, &key, hit, true);
	key.depth = stack->depth;
	if (key.depth)
		bpf_map_update_elem(&frames, &key, &stack->top, BPF_ANY);
	frame_push(stack, hit, clock_ns);
	return 0;
}

__noinline int leave_function(const struct probe_hit *hit, u64 clock_ns)
{
	struct call_stack *stack;
	struct stack_key key;

	if (!hit)
		return 0;
	key = stack_key_of(hit);
	stack = bpf_map_lookup_elem(&stacks, &key);
	if (!stack)
		return 0;
	unwind(stack, &key, hit, false);
	if (!frame_ends(stack, hit))
		return 0;
	latency_record((struct destination){ function_subject(stack->top.function), 0,
					     &(u32){ open_bank() } },
		       frame_sample(stack, hit->time, clock_ns));
	if (hit->cookie & HIT_TAIL_CALL)
		latency_count(tail_calls_subject(stack->top.function));
	pop_frame(stack, &key);
	return 0;
}

#endif
