/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The call stacks of --func, moved by the rules of account/frames.h. */
#ifndef BPF_KERNEL_FRAMES_BPF_H
#define BPF_KERNEL_FRAMES_BPF_H

#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/tasks.bpf.h"

#define MOST_POPS 65536

struct stack_key {
	u64 process;
	u64 stack;
	u64 depth; /* of a frame that is put away; 0 for the stack itself */
};

/*
 * Goroutines' and kernel stacks, and the frames under any stack's top. Nothing says when they are
 * gone, so the least recently used make room. A call that loses its frame that way is untimed.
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

static __always_inline void pop_frame(struct call_stack *stack, const struct probe_hit *hit)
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

/* Returns 1 if the top call is not over. */
__noinline int give_up_top(struct call_stack *stack, const struct probe_hit *hit, u32 entry)
{
	if (!stack || !hit || !frame_is_over(stack, hit, entry))
		return 1;
	latency_count(function_subject(stack->top.function));
	pop_frame(stack, hit);
	return 0;
}

struct unwinding {
	struct call_stack *stack;
	const struct probe_hit *hit;
	u32 entry;
};

static long unwind_step(u32 unused, const struct unwinding *unwinding)
{
	return stop_if(give_up_top(unwinding->stack, unwinding->hit, unwinding->entry));
}

static __always_inline void unwind(struct call_stack *stack, const struct probe_hit *hit,
				   bool entry)
{
	if (unlikely(frame_is_over(stack, hit, entry)))
		bpf_loop(MOST_POPS, unwind_step, &(struct unwinding){ stack, hit, entry }, 0);
}

/* The stack that a hit is on. @slot is its thread's, if it has one. */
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

__noinline int push_frame(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	struct frame frame;

	if (!stack || !hit)
		return 0;
	frame = frame_enter(stack, hit, clock_ns);
	if (stack->depth) {
		struct stack_key key = stack_key_of(hit, stack->depth);
		struct frame under = stack->top;

		bpf_map_update_elem(&frames, &key, &under, BPF_ANY);
	}
	frame_push(stack, &frame);
	return 0;
}

/* In these, @own is as in a struct destination. */

static __always_inline int enter_function(struct call_stack *stack, const struct probe_hit *hit,
					  u64 clock_ns, u32 own)
{
	struct latency_part *entries;

	unwind(stack, hit, true);
	if (frame_go_on(stack, hit))
		return 0;
	entries = own ? latency_own_part(entries_subject(hit_function(hit->cookie)), PART_UNTIMED) :
			NULL;
	if (likely(entries))
		entries->count = ++entries->begun;
	else
		latency_count(entries_subject(hit_function(hit->cookie)));
	if (hit->cookie & HIT_COUNT_ONLY)
		return latency_count(function_subject(hit_function(hit->cookie)));
	return push_frame(stack, hit, clock_ns);
}

__noinline int record_traps(const struct call_stack *stack)
{
	for (u32 kind = 0; stack && kind < TRAP_NONE; kind++)
		if (frame_traps(stack, kind))
			latency_count_many(function_traps_subject(stack->top.function, kind),
					   frame_traps(stack, kind));
	return 0;
}

/* Returns whether the call under it ends too. */
static __always_inline bool end_top(struct call_stack *stack, const struct probe_hit *hit,
				    u64 clock_ns, u32 own)
{
	bool ends_under = stack->top.ends_under;

	record_traps(stack);
	latency_record((struct destination){ function_subject(stack->top.function), own },
		       frame_sample(stack, hit->time, clock_ns));
	if (hit->cookie & HIT_TAIL_CALL)
		latency_count(tail_calls_subject(stack->top.function));
	pop_frame(stack, hit);
	return ends_under && stack->depth;
}

__noinline int end_top_shared(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	return stack && hit && end_top(stack, hit, clock_ns, false);
}

/* Ends the top call, and each under it that jumped to the one above. */
__noinline int end_calls(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	for (int ended = 0; ended <= MAX_TAIL_CALLS && end_top_shared(stack, hit, clock_ns);
	     ended++)
		;
	return 0;
}

static __always_inline void leave_function(struct call_stack *stack, const struct probe_hit *hit,
					   u64 clock_ns, u32 own)
{
	unwind(stack, hit, false);
	if (frame_leave(stack, hit) && end_top(stack, hit, clock_ns, own))
		end_calls(stack, hit, clock_ns);
}

static __always_inline void pass_return_site(struct call_stack *stack, struct probe_hit *hit,
					     u64 clock_ns)
{
	u64 cookie = hit->cookie;

	hit->cookie = frame_return_site_cookie();
	unwind(stack, hit, false);
	if (frame_leave(stack, hit))
		end_calls(stack, hit, clock_ns);
	hit->cookie = cookie;
}

/*
 * Moves the stack of the thread in @slot, and returns its `ended_steps`. A hook can be preempted by
 * another on its CPU. Only the first has the CPU's own parts.
 */
static __always_inline u64 take_call(struct probe_hit *hit, u32 slot, u64 clock_ns)
{
	struct call_stack *stack = hit_moves_stack(hit->cookie) ? stack_of(hit, slot) : NULL;
	struct core_cpu *cpu;
	bool own;

	if (!stack)
		return 0;
	stack->ended_steps = 0;
	if (hit->cookie & HIT_RETURN_SITE)
		pass_return_site(stack, hit, clock_ns);
	cpu = config.few_functions ? this_cpu() : NULL;
	own = cpu_try_lock(cpu, LOCK_FUNCTION_PARTS);
	if (hit->cookie & HIT_ENTER)
		enter_function(stack, hit, clock_ns, own);
	if (hit_is(hit, HIT_LEAVE))
		leave_function(stack, hit, clock_ns, own);
	if (own)
		cpu_unlock(cpu, LOCK_FUNCTION_PARTS);
	traps_count(&stack->traps, hit->cookie);
	return stack->ended_steps;
}

#endif
