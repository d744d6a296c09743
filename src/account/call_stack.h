/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The state machine that updates a call stack at each probe hit, by the rules of account/frames.h,
 * and tallies the calls that end. A back end only has to store the frames.
 */
#pragma once

#include "account/frames.h"

/* If @hit shows that the top call has ended, counts it as untimed and returns 0. Else returns 1. */
SUBPROGRAM int stack_drop_top(struct call_stack *stack, const struct probe_hit *hit, u32 entry)
{
	if (!stack || !hit || !frame_is_over(stack, hit, entry))
		return 1;
	tally_count(stack->tally, (struct destination){ function_subject(stack->top.function) }, 1);
	frames_pop(stack, hit, false);
	return 0;
}

struct unwinding {
	struct call_stack *stack;
	const struct probe_hit *hit;
	u32 entry;
};

static inline long stack_unwind_once(u32 unused, void *context)
{
	const struct unwinding *unwinding = context;

	return stop_if(stack_drop_top(unwinding->stack, unwinding->hit, unwinding->entry));
}

/* Drops the calls that were left by an exception or a longjmp, or whose exit was missed. */
BPF_HOST_INLINE void stack_unwind(struct call_stack *stack, const struct probe_hit *hit, bool entry)
{
	if (__builtin_expect(frame_is_over(stack, hit, entry), 0))
		frames_repeat(stack_unwind_once, &(struct unwinding){ stack, hit, entry });
}

/* Pushes the frame for an entry that begins a call. */
BPF_HOST_INLINE void stack_push(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	struct frame *top = &stack->top;
	bool here = frame_is_here(stack, hit), jumped = here && top->jumping;

	top->jumping &= !here;
	if (stack->depth)
		frames_save_top(stack, hit);
	stack->depth++;
	/* The frame is changed in place, because a second one would not fit on the BPF stack. */
	top->position = frame_position(hit);
	top->entered = hit->time;
	top->clock_ns = clock_ns;
	top->timed_ns = stack->timed_ns;
	top->traps = stack->traps;
	top->function = top->running_as = hit_function(hit->cookie);
	top->steps = hit_index(hit->cookie) >> HIT_STEPS_SHIFT;
	top->step_only = hit->cookie & HIT_STEP_ONLY;
	top->tail_callers = here ? top->tail_callers + 1 : 0;
	top->has_return_site = hit->cookie & HIT_CALL_SITE || (jumped && top->has_return_site);
	top->jumping = hit->cookie & HIT_CALL_SITE;
	top->awaits_return = hit->cookie & HIT_AWAITS_RETURN;
	top->ends_under = jumped;
}

/*
 * Below, @clock_ns is the thread's on-CPU time, and @exclusive is as in struct destination.
 * stack_take_hit() calls the subprograms one after another, so that their BPF frames do not add up.
 */

/* Counts an entry and pushes its frame, if it is to have one. Returns whether it did. */
SUBPROGRAM int stack_enter(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns,
			   u32 exclusive)
{
	u32 function;

	if (!stack || !hit || frame_go_on(stack, hit))
		return false;
	function = hit_function(hit->cookie);
	tally_count(stack->tally,
		    (struct destination){ entries_subject(function), .exclusive = exclusive }, 1);
	frames_note_entry(stack, hit);
	if (hit->cookie & HIT_COUNT_ONLY) {
		tally_count(stack->tally, (struct destination){ function_subject(function) }, 1);
		return false;
	}
	stack_push(stack, hit, clock_ns);
	return true;
}

/* Times and pops the top call. Returns whether the call under it ends too. */
SUBPROGRAM int stack_end_top(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns,
			     u32 exclusive)
{
	bool ends_under;
	u32 function;

	if (!stack || !hit)
		return false;
	function = stack->top.function;
	ends_under = stack->top.ends_under;
	for (u32 kind = 0; kind < TRAP_NONE; kind++)
		if (frame_traps(stack, kind))
			tally_count(stack->tally,
				    (struct destination){ function_traps_subject(function, kind) },
				    frame_traps(stack, kind));
	if (hit->cookie & HIT_TAIL_CALL)
		tally_count(stack->tally, (struct destination){ tail_calls_subject(function) }, 1);
	tally_time(stack->tally,
		   (struct destination){ function_subject(function), .exclusive = exclusive },
		   frame_end(stack, hit->time, clock_ns));
	frames_pop(stack, hit, true);
	return ends_under && stack->depth;
}

/* Applies an exit. A call that made a tail call to the top one ends with it. */
BPF_HOST_INLINE void stack_leave(struct call_stack *stack, const struct probe_hit *hit,
				 u64 clock_ns, bool exclusive)
{
	stack_unwind(stack, hit, false);
	if (!frame_leave(stack, hit))
		return;
	for (int ended = 0; ended <= MAX_TAIL_CALLS; ended++) {
		frames_end_span(stack, hit, clock_ns);
		if (!stack_end_top(stack, hit, clock_ns, exclusive))
			break;
	}
}

/*
 * Applies @hit, which can be a return site, an entry and an exit all at once. Returns the stack's
 * `ended_steps`. @hit's cookie is changed during the call, and restored.
 */
BPF_HOST_INLINE u64 stack_take_hit(struct call_stack *stack, struct probe_hit *hit, u64 clock_ns,
				   bool exclusive)
{
	u64 cookie = hit->cookie;

	stack->ended_steps = stack->ended_count = 0;
	if (cookie & HIT_RETURN_SITE) {
		hit->cookie = RETURN_SITE_EXIT;
		stack_leave(stack, hit, clock_ns, exclusive);
		hit->cookie = cookie;
	}
	if (hit->cookie & HIT_ENTER) {
		stack_unwind(stack, hit, true);
		if (stack_enter(stack, hit, clock_ns, exclusive))
			frames_begin_span(stack, hit);
	}
	if (hit_is(hit, HIT_LEAVE))
		stack_leave(stack, hit, clock_ns, exclusive);
	traps_count(&stack->traps, hit->cookie);
	return stack->ended_steps;
}
