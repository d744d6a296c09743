/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that match a function's entries with its exits. A call is identified by its function
 * and its position, which is the stack address of its return address. Stacks grow down, so a hit
 * shows that every call at a lower position has ended, whether by an exception, a longjmp or an
 * exit that was missed.
 *
 * A function that ends in a jump to code without probes, such as another file's, has no exit to
 * show when the call is over. Its callers are probed instead: the call instruction begins the call,
 * and the instruction after it, the return site, ends it.
 */
#pragma once

#include "account/cpu.h"
#include "account/probe.h"
#include "account/tally.h"

/* How many functions can have tail-called one another, and all still be timed. */
#define MAX_TAIL_CALLS 8
#define KERNEL_STACK_BITS 14
#define MAX_ENDED_STEPS 4

struct frame {
	u64 position;
	u64 entered;
	u64 clock_ns;	    /* the thread's clock at entry */
	u64 timed_ns;	    /* the stack's `timed_ns` at entry */
	struct traps traps; /* the stack's `traps` at entry */
	u32 function;
	/* The function whose exits end this call: its own, or a helper that it has jumped to. */
	u32 running_as;
	u16 steps; /* a bit for each step that this call's return stands for */
	bool step_only;
	u8 tail_callers; /* how many calls under this one share its position */
	bool has_return_site;
	bool awaits_return; /* a return probe or return site ends it, wherever it jumps */
	bool jumping;	    /* the next entry is part of this call */
	bool ends_under;    /* it was entered by such a jump, so its caller ends with it */
};

/* The back end stores the frames under the top one, through the BACK_END functions below. */
struct call_stack {
	struct tally *tally;
	u64 timed_ns; /* the time in finished calls, with nested ones counted once */
	struct traps traps;
	u64 ended_steps; /* the `steps` of each call that this hit ended, from the low bits up */
	u64 ended_count; /* of those calls, leaving out any without steps */
	u64 depth;
	struct frame top;
};

BACK_END void frames_save_top(struct call_stack *stack, const struct probe_hit *hit);

/* Calls frame_pop() with the frame saved last. @timed is false if the call's end was not seen. */
BACK_END void frames_pop(struct call_stack *stack, const struct probe_hit *hit, bool timed);

/* Tells the back end that @hit begins a call. With HIT_COUNT_ONLY, no frame is pushed for it. */
BACK_END void frames_note_entry(struct call_stack *stack, const struct probe_hit *hit);

/* The top call has just been pushed, or has ended and is about to be popped. */
BACK_END void frames_begin_span(struct call_stack *stack, const struct probe_hit *hit);
BACK_END void frames_end_span(struct call_stack *stack, const struct probe_hit *hit, u64 clock_ns);

/* Calls @body until it returns 1. */
BACK_END void frames_repeat(long (*body)(u32 index, void *context), void *context);

/* A goroutine's stack moves when it grows, so there a position counts from the stack's top. */
BPF_HOST_INLINE u64 frame_position(const struct probe_hit *hit)
{
	return hit->sp - (hit->cookie & (HIT_RETURNED | HIT_CALL_SITE) ? RETURN_ADDRESS_SIZE : 0) -
	       (hit->cookie & HIT_GO ? hit->go_stack_top : 0);
}

/* Which of a process's stacks a hit is on. An interrupt has a kernel stack of its own. */
BPF_HOST_INLINE u64 frame_stack_id(const struct probe_hit *hit, u32 tid)
{
	if (hit->cookie & HIT_KERNEL)
		return frame_position(hit) >> KERNEL_STACK_BITS | 1ULL << 63;
	return hit->cookie & HIT_GO ? hit->goroutine | 1ULL << 62 : tid;
}

BPF_HOST_INLINE bool frame_is_here(const struct call_stack *stack, const struct probe_hit *hit)
{
	return stack->depth && stack->top.position == frame_position(hit);
}

/* A hit with HIT_RETURN_SITE is first handled as an exit with this cookie, and then as itself. */
#define RETURN_SITE_EXIT (HIT_LANDING | HIT_RETURN_SITE)

/* Whether an exit at the top call's position is that call's. */
BPF_HOST_INLINE bool frame_owns_exit(const struct frame *top, u64 cookie)
{
	if (cookie == RETURN_SITE_EXIT)
		return top->awaits_return;
	return top->running_as == hit_function(cookie);
}

/* Whether @hit, which is an @entry or else an exit, shows that the top call has ended unseen. */
BPF_HOST_INLINE bool frame_is_over(const struct call_stack *stack, const struct probe_hit *hit,
				   bool entry)
{
	const struct frame *top = &stack->top;

	if (!frame_is_here(stack, hit))
		return stack->depth && top->position < frame_position(hit);
	/* Functions can share an exit, whose probes then all fire. */
	if (!entry)
		return hit->cookie & HIT_RETURNED && !frame_owns_exit(top, hit->cookie);
	if (hit->cookie & HIT_CALL_SITE)
		return true;
	if (top->jumping || (top->awaits_return && hit->cookie & HIT_HELPER))
		return false;
	return !top->awaits_return || top->running_as == hit_function(hit->cookie) ||
	       top->tail_callers >= MAX_TAIL_CALLS;
}

/*
 * Three kinds of entry continue the top call and begin no new one: a helper's entry, a loop's jump
 * back to the function's start, and the entry that follows a probed call site. If @hit is one of
 * these, applies it and returns true.
 */
BPF_HOST_INLINE bool frame_go_on(struct call_stack *stack, const struct probe_hit *hit)
{
	bool jumped = frame_is_here(stack, hit) && stack->top.jumping;

	if (!(hit->cookie & HIT_HELPER) &&
	    !(jumped && stack->top.running_as == hit_function(hit->cookie)))
		return false;
	if (jumped) {
		stack->top.jumping = false;
		stack->top.running_as = hit_function(hit->cookie);
	}
	return true;
}

/* Applies an exit, after the stack has been unwound to it. Returns whether the top call ends. */
BPF_HOST_INLINE bool frame_leave(struct call_stack *stack, const struct probe_hit *hit)
{
	struct frame *top = &stack->top;

	if (!frame_is_here(stack, hit) || !frame_owns_exit(top, hit->cookie))
		return false;
	top->jumping = hit->cookie & HIT_CONTINUES && top->tail_callers < MAX_TAIL_CALLS;
	if (top->jumping)
		return false;
	top->awaits_return = hit->cookie & HIT_TAIL_CALL && top->has_return_site;
	return !top->awaits_return;
}

/* The length of a call up to @now, and its time on a CPU. */
BPF_HOST_INLINE struct sample frame_sample(const struct frame *frame, u64 now, u64 clock_ns)
{
	u64 ns = sat_sub(now, frame->entered);

	return (struct sample){ ns, min_u64(ns, sat_sub(clock_ns, frame->clock_ns)) };
}

/* Times the top call, which the caller then pops. */
BPF_HOST_INLINE struct sample frame_end(struct call_stack *stack, u64 now, u64 clock_ns)
{
	const struct frame *top = &stack->top;
	struct sample sample = frame_sample(top, now, clock_ns);

	sample.self_ns = sat_sub(sample.ns, stack->timed_ns - top->timed_ns);
	if (!top->step_only)
		stack->timed_ns = top->timed_ns + sample.ns;
	/*
	 * A call that begins and ends in a single hit has no distinct return. Its step is left out,
	 * because it would race with a step at the entry.
	 */
	if (top->steps && now != top->entered && stack->ended_count < MAX_ENDED_STEPS)
		stack->ended_steps |= (u64)top->steps << MAX_STEPS * stack->ended_count++;
	return sample;
}

/*
 * The number of traps of one kind whose cost is in the top call's time. A trap is counted after its
 * hit has been handled, because most of its cost comes then. So this includes the entry's trap and
 * those within the call, but not the exit's.
 */
BPF_HOST_INLINE u64 frame_traps(const struct call_stack *stack, u32 kind)
{
	return stack->traps.counts[kind] - stack->top.traps.counts[kind];
}

/* @under is the frame that was saved under the top one, or NULL if that is lost. */
BPF_HOST_INLINE void frame_pop(struct call_stack *stack, const struct frame *under)
{
	stack->depth = under ? stack->depth - 1 : 0;
	if (under)
		stack->top = *under;
}

BPF_HOST_INLINE u64 function_subject(u32 function)
{
	return subject_of(SUBJECT_FUNCTION, function, 0);
}

/* Calls that ended in a jump that could not be followed. Their times leave out what came after. */
BPF_HOST_INLINE u64 tail_calls_subject(u32 function)
{
	return subject_of(SUBJECT_TAIL_CALLS, function, 0);
}

/* Counts entries, so that the end of the run can tell how many calls were never seen to end. */
BPF_HOST_INLINE u64 entries_subject(u32 function)
{
	return subject_of(SUBJECT_ENTRIES, function, 0);
}

/* The calls that were still open at the run's end, with their lengths so far. */
BPF_HOST_INLINE u64 open_calls_subject(u32 function)
{
	return subject_of(SUBJECT_ENTRIES, function, 1);
}

/* These two subjects count the traps of one kind, as untimed calls. */

BPF_HOST_INLINE u64 function_traps_subject(u32 function, u32 kind)
{
	return subject_of(SUBJECT_FUNCTION_TRAPS, function, kind);
}

BPF_HOST_INLINE u64 file_traps_subject(u32 file, u32 kind)
{
	return subject_of(SUBJECT_FILE_TRAPS, file, kind);
}
