/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that pair a function's entries with its exits. A call is known by its function and by
 * where its return address lies, its position. Stacks grow down, so an event shows that every call
 * below its position is over, whether by an exception, a longjmp or an exit that was missed.
 */
#ifndef ACCOUNT_FRAMES_H
#define ACCOUNT_FRAMES_H

#include "account/cpu.h"
#include "account/latency.h"
#include "account/probe.h"

/* How many functions can have tail-called one another, and all still be timed. */
#define MAX_TAIL_CALLS 8
#define KERNEL_STACK_BITS 14

struct frame {
	u64 position;
	u64 entered;
	u64 clock_ns; /* the thread's clock then */
	u64 timed_ns; /* the stack's then */
	u32 function;
	u32 tail_calls; /* how many more may take its place at this position */
};

/* The source keeps the frames under the top one. */
struct call_stack {
	u64 timed_ns; /* the time in finished calls, with nested ones counted once */
	u64 depth;
	struct frame top;
};

/* A goroutine's stack moves when it grows, so there a position counts from the stack's top. */
RULE u64 frame_position(const struct probe_hit *hit)
{
	return hit->sp - (hit->cookie & HIT_RETURNED ? RETURN_ADDRESS_SIZE : 0) -
	       (hit->cookie & HIT_GO ? hit->go_stack_top : 0);
}

/* Which of a process's stacks a hit is on. An interrupt has a kernel stack of its own. */
RULE u64 frame_stack_id(const struct probe_hit *hit, u32 tid)
{
	if (hit->cookie & HIT_KERNEL)
		return frame_position(hit) >> KERNEL_STACK_BITS | 1ULL << 63;
	return hit->cookie & HIT_GO ? hit->goroutine | 1ULL << 62 : tid;
}

/* Before an entry or an exit: whether the top call has ended unseen. */
RULE bool frame_is_over(const struct call_stack *stack, const struct probe_hit *hit, bool entry)
{
	u64 position = frame_position(hit);
	bool same = stack->top.function == hit_index(hit->cookie);

	if (!stack->depth || stack->top.position != position)
		return stack->depth && stack->top.position < position;
	return entry ? same || !stack->top.tail_calls : !same;
}

/* The caller has put the old top away. */
RULE void frame_push(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	u64 position = frame_position(hit);
	u32 tail_calls = stack->depth && stack->top.position == position && stack->top.tail_calls ?
				 stack->top.tail_calls - 1 :
				 MAX_TAIL_CALLS;

	/* Where exits are probed, a tail call ends its caller. */
	stack->top = (struct frame){ position,
				     hit->time,
				     clock_ns,
				     stack->timed_ns,
				     hit_index(hit->cookie),
				     hit->cookie & HIT_AWAITS_RETURN ? tail_calls : 0 };
	stack->depth++;
}

/* Once no call above it is left: whether an exit is the top call's. */
RULE bool frame_ends(const struct call_stack *stack, const struct probe_hit *hit)
{
	return stack->depth && stack->top.position == frame_position(hit) &&
	       stack->top.function == hit_index(hit->cookie);
}

/* Times the top call, which the caller then pops. */
RULE struct sample frame_sample(struct call_stack *stack, u64 now, u64 clock_ns)
{
	const struct frame *top = &stack->top;
	u64 ns = excess(now, top->entered), nested = stack->timed_ns - top->timed_ns;

	stack->timed_ns = top->timed_ns + ns;
	return (struct sample){ ns, min_u64(ns, excess(clock_ns, top->clock_ns)),
				excess(ns, nested) };
}

/* @under is the frame that was put away under the top one, or NULL if that is lost. */
RULE void frame_pop(struct call_stack *stack, const struct frame *under)
{
	stack->depth = under ? stack->depth - 1 : 0;
	if (under)
		stack->top = *under;
}

RULE u64 function_subject(u32 function)
{
	return subject_of(SUBJECT_FUNCTION, function, 0);
}

/* Where exits are probed, these calls' times leave out the function that they jump to. */
RULE u64 tail_calls_subject(u32 function)
{
	return subject_of(SUBJECT_TAIL_CALLS, function, 0);
}

/* Entries are counted too, which shows at the end how many calls were never heard of again. */
RULE u64 entries_subject(u32 function)
{
	return subject_of(SUBJECT_ENTRIES, function, 0);
}

#endif
