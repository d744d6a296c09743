/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A probe's hit, and the cookie that says what the hit means. A cookie is fixed at attach time. */
#pragma once

#include "account/types.h"

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define RETURN_ADDRESS_SIZE 8
#define condition_holds x86_condition_holds
#else
#define RETURN_ADDRESS_SIZE 0 /* a call leaves the stack alone */
#define condition_holds arm64_condition_holds
#endif

/*
 * With HIT_ENTER or HIT_LEAVE, a cookie's low 16 bits are a function's index. In an entry's cookie,
 * the next 16 have a bit for each step that the function's return stands for.
 */
#define HIT_STEPS_SHIFT 16
#define HIT_NO_FUNCTION 0xffffU
#define HIT_ENTER (1ULL << 32)
#define HIT_LEAVE (1ULL << 33)
#define HIT_COUNT_ONLY (1ULL << 34)    /* an entry for which no exit will come */
#define HIT_AWAITS_RETURN (1ULL << 35) /* an entry whose exit is a return probe */
#define HIT_RETURNED (1ULL << 36)      /* the return address is off the stack */
#define HIT_GO (1ULL << 37)
#define HIT_KERNEL (1ULL << 38)
#define HIT_OWN (1ULL << 39) /* in procstat itself, to measure the probes' cost */
#define HIT_TAIL_CALL (1ULL << 40)
#define HIT_POINT (1ULL << 41) /* a point probe: a step, or a probe of --count */
/* The hit is an exit or a point only if the jump condition in the next bits holds. */
#define HIT_CONDITIONAL (1ULL << 42)
#define HIT_CONDITION_SHIFT 43
#define HIT_CONTINUES (1ULL << 47)   /* a tail call to a function that has probes too */
#define HIT_HELPER (1ULL << 48)	     /* in a function that is probed only to follow such calls */
#define HIT_CALL_SITE (1ULL << 49)   /* an entry at the call instruction, in the caller */
#define HIT_RETURN_SITE (1ULL << 50) /* on the instruction after such a call */
#define HIT_STEP_ONLY (1ULL << 51)   /* an entry of a function that is probed only as a step */
/* Where a longjmp or an exception lands. This exit is no function's: it only unwinds the stack. */
#define HIT_LANDING (HIT_LEAVE | HIT_RETURNED | HIT_NO_FUNCTION)
#define HIT_TRAP_SHIFT 52 /* an enum trap_kind, in one probe of each user instruction */
#define HIT_FILE_SHIFT 54 /* the index of that probe's file */
#define MAX_PROBED_FILES 1024
#define MAX_JOINED_PROBES 8 /* how many probes can share one uprobe; see struct probe */

/* With HIT_POINT, a cookie's low 32 bits say which steps and which counts the probe serves. */
#define MAX_STEPS 16
#define MAX_COUNTS 16

/* The number of linear scales: one for system calls and functions, and one for each stage. */
#define SCALES (1 + MAX_STEPS)

BPF_HOST_INLINE u64 point_step(u32 step)
{
	return HIT_POINT | 1ULL << step;
}

BPF_HOST_INLINE u64 point_count(u32 count)
{
	return HIT_POINT | 1ULL << (MAX_STEPS + count);
}

/* What the kernel does for a user probe, which settles what the probe costs. */
enum trap_kind {
	TRAP_EMULATED, /* the kernel emulates the instruction */
	TRAP_STEPPED,  /* the instruction is single-stepped out of line: a second trap */
	TRAP_RETURN,   /* the trap of a return probe */
	TRAP_NONE,
};

/* A count of traps for each kind. */
struct traps {
	u64 counts[TRAP_NONE];
};

#define GO_STACK_TOP 8 /* the offset of stack.hi in Go's goroutine structure */

struct probe_hit {
	u64 cookie;
	u64 time;
	u64 sp;
	u64 flags;
	u64 goroutine; /* these two mean nothing without HIT_GO */
	u64 go_stack_top;
	u64 thread; /* how the back end knows the thread that made the hit */
};

BPF_HOST_INLINE u32 hit_index(u64 cookie)
{
	return (u32)cookie;
}

BPF_HOST_INLINE u32 hit_function(u64 cookie)
{
	return cookie & HIT_NO_FUNCTION;
}

/* The bits of a cookie for the probe that stands for an instruction's trap. */
BPF_HOST_INLINE u64 hit_trap_bits(enum trap_kind kind, u64 file)
{
	return (u64)((kind + 1) & 3) << HIT_TRAP_SHIFT | file << HIT_FILE_SHIFT;
}

BPF_HOST_INLINE u32 hit_trap(u64 cookie)
{
	return ((cookie >> HIT_TRAP_SHIFT) - 1) & 3;
}

BPF_HOST_INLINE u32 hit_file(u64 cookie)
{
	return cookie >> HIT_FILE_SHIFT;
}

/*
 * Whether a hit affects a call stack. A kernel point probe does not: it can fire in an interrupt,
 * and is part of no call.
 */
BPF_HOST_INLINE bool hit_moves_stack(u64 cookie)
{
	return cookie & (HIT_ENTER | HIT_LEAVE | HIT_RETURN_SITE | 3ULL << HIT_TRAP_SHIFT);
}

BPF_HOST_INLINE void traps_count(struct traps *traps, u64 cookie)
{
	u32 kind = hit_trap(cookie);

	traps->counts[TRAP_EMULATED] += kind == TRAP_EMULATED;
	traps->counts[TRAP_STEPPED] += kind == TRAP_STEPPED;
	traps->counts[TRAP_RETURN] += kind == TRAP_RETURN;
}

/* The bits of a cookie for a jump with that condition. */
BPF_HOST_INLINE u64 hit_condition(u32 condition)
{
	return HIT_CONDITIONAL | (u64)condition << HIT_CONDITION_SHIFT;
}

/*
 * In the next two functions, @condition is the four bits of a conditional jump that say when it is
 * taken. An odd condition is the opposite of the even one before it.
 */
BPF_HOST_INLINE bool x86_condition_holds(u32 condition, u64 flags)
{
	u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	u64 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		     parity << 5 | less << 6 | (less | zero) << 7;

	return (truths >> (condition >> 1 & 7) ^ condition) & 1;
}

BPF_HOST_INLINE bool arm64_condition_holds(u32 condition, u64 flags)
{
	u64 sign = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	u64 overflow = flags >> 28 & 1, not_less = sign ^ overflow ^ 1;
	u64 truths = zero | carry << 1 | sign << 2 | overflow << 3 | (carry & ~zero) << 4 |
		     not_less << 5 | (not_less & ~zero) << 6;

	return (truths >> (condition >> 1 & 7) ^ condition) & 1;
}

/* Whether @hit acts as @role (HIT_LEAVE or HIT_POINT), given any condition in its cookie. */
BPF_HOST_INLINE bool hit_is(const struct probe_hit *hit, u64 role)
{
	return hit->cookie & role &&
	       (!(hit->cookie & HIT_CONDITIONAL) ||
		condition_holds((u32)(hit->cookie >> HIT_CONDITION_SHIFT), hit->flags));
}
