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

static inline long stack_unwind_step(u32 unused, void *context)
{
	const struct unwinding *unwinding = context;

	return stop_if(stack_drop_top(unwinding->stack, unwinding->hit, unwinding->entry));
}

/* Drops the calls that were left by an exception or a longjmp, or whose exit was missed. */
BPF_HOST_INLINE void stack_unwind(struct call_stack *stack, const struct probe_hit *hit, bool entry)
{
	if (__builtin_expect(frame_is_over(stack, hit, entry), 0))
		frames_repeat(stack_unwind_step, &(struct unwinding){ stack, hit, entry });
}

SUBPROGRAM int stack_push(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	struct frame frame;

	if (!stack || !hit)
		return 0;
	frame = frame_enter(stack, hit, clock_ns);
	if (stack->depth)
		frames_save_top(stack, hit);
	stack->top = frame;
	stack->depth++;
	return 0;
}

/* Below, @clock_ns is the thread's on-CPU time, and @exclusive is as in struct destination. */

BPF_HOST_INLINE void stack_enter(struct call_stack *stack, const struct probe_hit *hit,
				 u64 clock_ns, bool exclusive)
{
	u32 function = hit_function(hit->cookie);

	stack_unwind(stack, hit, true);
	if (frame_go_on(stack, hit))
		return;
	tally_count(stack->tally,
		    (struct destination){ entries_subject(function), .exclusive = exclusive }, 1);
	frames_note_entry(stack, hit);
	if (hit->cookie & HIT_COUNT_ONLY) {
		tally_count(stack->tally, (struct destination){ function_subject(function) }, 1);
		return;
	}
	stack_push(stack, hit, clock_ns);
	frames_note_push(stack, hit);
}

SUBPROGRAM int stack_tally_traps(const struct call_stack *stack)
{
	for (u32 kind = 0; stack && kind < TRAP_NONE; kind++)
		if (frame_traps(stack, kind))
			tally_count(stack->tally,
				    (struct destination){
					    function_traps_subject(stack->top.function, kind) },
				    frame_traps(stack, kind));
	return 0;
}

/* Ends and times the top call. Returns whether the call under it ends too. */
BPF_HOST_INLINE bool stack_end_top(struct call_stack *stack, const struct probe_hit *hit,
				   u64 clock_ns, bool exclusive)
{
	struct sample sample = frame_sample(stack, hit->time, clock_ns);
	bool ends_under = stack->top.ends_under;

	stack_tally_traps(stack);
	tally_time(stack->tally,
		   (struct destination){ function_subject(stack->top.function),
					 .exclusive = exclusive },
		   sample);
	frames_note_end(stack, hit, sample);
	if (hit->cookie & HIT_TAIL_CALL)
		tally_count(stack->tally,
			    (struct destination){ tail_calls_subject(stack->top.function) }, 1);
	frames_pop(stack, hit, true);
	return ends_under && stack->depth;
}

SUBPROGRAM int stack_end_top_slowly(struct call_stack *stack, const struct probe_hit *hit,
				    u64 clock_ns)
{
	return stack && hit && stack_end_top(stack, hit, clock_ns, false);
}

/* Ends the top call, and each call under it that made a tail call to the one above. */
SUBPROGRAM int stack_end_calls(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns)
{
	for (int ended = 0; ended <= MAX_TAIL_CALLS; ended++)
		if (!stack_end_top_slowly(stack, hit, clock_ns))
			break;
	return 0;
}

/*
 * Applies @hit, which can be a return site, an entry and an exit all at once. Returns the stack's
 * `ended_steps`. @hit's cookie is changed during the call, and restored.
 */
BPF_HOST_INLINE u64 stack_take_hit(struct call_stack *stack, struct probe_hit *hit, u64 clock_ns,
				   bool exclusive)
{
	u64 cookie = hit->cookie;

	stack->ended_steps = 0;
	if (cookie & HIT_RETURN_SITE) {
		hit->cookie = RETURN_SITE_EXIT;
		stack_unwind(stack, hit, false);
		if (frame_leave(stack, hit))
			stack_end_calls(stack, hit, clock_ns);
		hit->cookie = cookie;
	}
	if (hit->cookie & HIT_ENTER)
		stack_enter(stack, hit, clock_ns, exclusive);
	if (hit_is(hit, HIT_LEAVE)) {
		stack_unwind(stack, hit, false);
		if (frame_leave(stack, hit) && stack_end_top(stack, hit, clock_ns, exclusive))
			stack_end_calls(stack, hit, clock_ns);
	}
	traps_count(&stack->traps, hit->cookie);
	return stack->ended_steps;
}
