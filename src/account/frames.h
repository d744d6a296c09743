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
	/* The function whose exits end it: its own, or a helper that it has jumped to. */
	u32 running_as;
	u8 tail_callers;    /* how many calls under it are at its position */
	bool awaits_return; /* a return probe will end it, whatever it jumps to */
	bool jumping;	    /* it has made a tail call, whose entry comes next */
	bool ends_under;    /* it is such a tail call, and its end is its caller's */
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

RULE bool frame_is_here(const struct call_stack *stack, const struct probe_hit *hit)
{
	return stack->depth && stack->top.position == frame_position(hit);
}

/* Before an entry or an exit: whether the top call has ended unseen. */
RULE bool frame_is_over(const struct call_stack *stack, const struct probe_hit *hit, bool entry)
{
	const struct frame *top = &stack->top;
	bool same = top->running_as == hit_index(hit->cookie);

	if (!frame_is_here(stack, hit))
		return stack->depth && top->position < frame_position(hit);
	if (top->awaits_return && hit->cookie & HIT_HELPER)
		return false;
	if (!entry)
		return !same;
	return !top->jumping &&
	       (same || !top->awaits_return || top->tail_callers >= MAX_TAIL_CALLS);
}

/*
 * Takes an entry that is no call, and says whether this was one: a helper's, or a loop's to its
 * start.
 */
RULE bool frame_go_on(struct call_stack *stack, const struct probe_hit *hit)
{
	bool jumped = frame_is_here(stack, hit) && stack->top.jumping;

	if (!(hit->cookie & HIT_HELPER) &&
	    !(jumped && stack->top.running_as == hit_index(hit->cookie)))
		return false;
	if (jumped) {
		stack->top.jumping = false;
		stack->top.running_as = hit_index(hit->cookie);
	}
	return true;
}

/*
 * The frame for any other entry. The caller puts the old top away after this, and then pushes it.
 */
RULE struct frame frame_enter(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	bool here = frame_is_here(stack, hit);
	struct frame frame = {
		.position = frame_position(hit),
		.entered = hit->time,
		.clock_ns = clock_ns,
		.timed_ns = stack->timed_ns,
		.function = hit_index(hit->cookie),
		.running_as = hit_index(hit->cookie),
		.tail_callers = here ? stack->top.tail_callers + 1 : 0,
		.awaits_return = hit->cookie & HIT_AWAITS_RETURN,
		.ends_under = here && stack->top.jumping,
	};

	stack->top.jumping &= !here;
	return frame;
}

RULE void frame_push(struct call_stack *stack, const struct frame *frame)
{
	stack->top = *frame;
	stack->depth++;
}

/* Takes an exit, once no call above it is left. Returns whether the top call ends with it. */
RULE bool frame_leave(struct call_stack *stack, const struct probe_hit *hit)
{
	if (!frame_is_here(stack, hit) || stack->top.running_as != hit_index(hit->cookie))
		return false;
	stack->top.jumping =
		hit->cookie & HIT_CONTINUES && stack->top.tail_callers < MAX_TAIL_CALLS;
	return !stack->top.jumping;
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

/* Calls that ended in a jump that could not be followed. Their times leave out what came after. */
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
