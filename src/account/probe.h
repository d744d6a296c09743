/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a probe says when it is hit. Its cookie, fixed when it is attached, says what that means. */
#ifndef ACCOUNT_PROBE_H
#define ACCOUNT_PROBE_H

#include "account/types.h"

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define RETURN_ADDRESS_SIZE 8
#define condition_holds x86_condition_holds
#else
#define RETURN_ADDRESS_SIZE 0 /* a call leaves the stack alone */
#define condition_holds arm64_condition_holds
#endif

/* A cookie's low 32 bits are an index, such as a function's. */
#define HIT_ENTER (1ULL << 32)
#define HIT_LEAVE (1ULL << 33)
#define HIT_COUNT_ONLY (1ULL << 34)    /* an entry for which no exit will come */
#define HIT_AWAITS_RETURN (1ULL << 35) /* an entry whose exit is a return probe */
#define HIT_RETURNED (1ULL << 36)      /* the return address is off the stack */
#define HIT_GO (1ULL << 37)
#define HIT_KERNEL (1ULL << 38)
#define HIT_OWN (1ULL << 39) /* in procstat itself, to measure the probes' cost */
#define HIT_TAIL_CALL (1ULL << 40)
#define HIT_MARK (1ULL << 41) /* for a chain or a count */
/* An exit or a mark only if the jump condition in the next bits holds. */
#define HIT_CONDITIONAL (1ULL << 42)
#define HIT_CONDITION_SHIFT 43
#define HIT_CONTINUES (1ULL << 47) /* a tail call to a function that has probes too */
#define HIT_HELPER (1ULL << 48)	   /* of a function that only has them for that */

#define GO_STACK_TOP 8 /* its offset in a goroutine */

struct probe_hit {
	u64 cookie;
	u64 time;
	u64 sp;
	u64 flags;
	u64 goroutine; /* these two mean nothing without HIT_GO */
	u64 go_stack_top;
};

RULE u32 hit_index(u64 cookie)
{
	return (u32)cookie;
}

/* The bits of a cookie for a jump with that condition. */
RULE u64 hit_condition(u32 condition)
{
	return HIT_CONDITIONAL | (u64)condition << HIT_CONDITION_SHIFT;
}

/*
 * In these two, @condition is the four bits of a conditional jump that say when it is taken. An odd
 * one is the opposite of the one before.
 */
RULE bool x86_condition_holds(u32 condition, u64 flags)
{
	u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	u64 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		     parity << 5 | less << 6 | (less | zero) << 7;

	return (truths >> (condition >> 1 & 7) ^ condition) & 1;
}

RULE bool arm64_condition_holds(u32 condition, u64 flags)
{
	u64 sign = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	u64 overflow = flags >> 28 & 1, not_less = sign ^ overflow ^ 1;
	u64 truths = zero | carry << 1 | sign << 2 | overflow << 3 | (carry & ~zero) << 4 |
		     not_less << 5 | (not_less & ~zero) << 6;

	return (truths >> (condition >> 1 & 7) ^ condition) & 1;
}

/* Whether it is a @role, which is HIT_LEAVE or HIT_MARK, this time. */
RULE bool hit_is(const struct probe_hit *hit, u64 role)
{
	return hit->cookie & role &&
	       (!(hit->cookie & HIT_CONDITIONAL) ||
		condition_holds((u32)(hit->cookie >> HIT_CONDITION_SHIFT), hit->flags));
}

#endif
