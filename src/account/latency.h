/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that sort timed calls into buckets. A distribution is kept in parts, each of which
 * exists once it is used: an octave of 32 equal buckets, or 32 buckets of a linear histogram.
 */
#pragma once

#include "account/views.h"

#define BUCKET_BITS 5
#define PART_BUCKETS (1U << BUCKET_BITS)

/* Octave 0 holds 0 to 31 ns, octave 1 holds 32 to 63 ns, and each after that is twice as wide. */
#define OCTAVES 59
#define PART_UNTIMED OCTAVES /* calls that have no length: only `count` is used */
#define PART_LINEAR (PART_UNTIMED + 1)
#define LINEAR_PARTS 32
#define PARTS (PART_LINEAR + LINEAR_PARTS)
#define MAX_LINEAR_STEPS 1000

/* One finished call. */
struct sample {
	u64 ns;
	u64 oncpu_ns;
	u64 self_ns;
};

struct latency_part {
	u64 begun; /* differs from `count` while a sample is half added */
	u64 count;
	u64 total_ns;
	u64 oncpu_ns;
	u64 self_ns;
	u64 squares[2]; /* the sum of squares: its low word, then its high word */
	u64 not_min_ns; /* complemented, so that zero stands for no sample */
	u64 max_ns;
	u64 buckets[PART_BUCKETS];
};

/* Bucket 0 holds samples below min_ns. The one after the last step holds max_ns and above. */
struct linear_scale {
	u64 min_ns;
	u64 max_ns;
	u64 step_ns; /* 0 for no linear histogram */
};

/*
 * BPF cannot count leading zeros, so this does a binary search. It has no branches, which leaves
 * the verifier one path to walk. The result is right for octaves up to twice @widest.
 */
BPF_HOST_INLINE u32 octave_by_halving(u64 ns, u64 widest)
{
	u64 rest = ns << 1 >> (1 + BUCKET_BITS), octave = 0;

#ifdef __bpf__
#pragma unroll
#endif
	for (u64 width = widest; width; width /= 2) {
		u64 wider = -(rest >> width);

		__asm__ volatile("" : "+r"(wider));
		wider = (wider >> 63) * width;
		rest >>= wider;
		octave += wider;
	}
	return (u32)(octave + rest);
}

BPF_HOST_INLINE u32 octave_of(u64 ns)
{
#ifdef __bpf__
	return ns >> (BUCKET_BITS + 8) ? octave_by_halving(ns, 32) : octave_by_halving(ns, 4);
#else
	return ns << 1 >> (1 + BUCKET_BITS) ? 63 - BUCKET_BITS - (u32)__builtin_clzll(ns << 1) : 0;
#endif
}

BPF_HOST_INLINE u32 octave_shift(u32 octave)
{
	return octave ? octave - 1 : 0;
}

BPF_HOST_INLINE u32 bucket_of(u64 ns, u32 octave)
{
	return (ns >> octave_shift(octave)) & (PART_BUCKETS - 1);
}

/* The least length in a bucket. Bucket PART_BUCKETS is where the octave ends. */
BPF_HOST_INLINE u64 bucket_low(u32 octave, u32 bucket)
{
	return (u64)(bucket + (octave ? PART_BUCKETS : 0)) << octave_shift(octave);
}

BPF_HOST_INLINE u64 linear_steps(struct linear_scale scale)
{
	return (scale.max_ns - scale.min_ns + scale.step_ns - 1) / scale.step_ns;
}

BPF_HOST_INLINE u32 linear_bucket_of(struct linear_scale scale, u64 ns)
{
	if (ns < scale.min_ns)
		return 0;
	return 1 +
	       (u32)(ns < scale.max_ns ? (ns - scale.min_ns) / scale.step_ns : linear_steps(scale));
}

/* Below, @shared says that another CPU or task may be writing the same part. */

BPF_HOST_INLINE u64 counter_add(u64 *counter, u64 amount, bool shared)
{
	if (shared)
		return __sync_fetch_and_add(counter, amount) + amount;
	return *counter += amount;
}

BPF_HOST_INLINE void counter_raise(u64 *counter, u64 value, bool shared)
{
	u64 was = *counter;

	if (!shared && was < value)
		*counter = value;
	/* An attempt fails only if the counter has just grown, so retries soon become unlikely. */
	for (int attempt = 0; shared && was < value && attempt < 4; attempt++)
		was = __sync_val_compare_and_swap(counter, was, value) == was ? value : *counter;
}

BPF_HOST_INLINE void squares_add(u64 squares[2], u64 ns, bool shared)
{
	u64 low = ns * ns, high = 0;

	if (ns >> 32) {
		u64 top = ns >> 32, bottom = (u32)ns;

		high = top * top + ((top * bottom + (bottom * bottom >> 33)) >> 31);
	}
	high += counter_add(&squares[0], low, shared) < low;
	if (high)
		counter_add(&squares[1], high, shared);
}

/* Adds a sample to @bucket of the part that it belongs in. */
BPF_HOST_INLINE void latency_add(struct latency_part *part, u32 bucket, struct sample sample,
				 bool shared)
{
	counter_add(&part->begun, 1, shared);
	__asm__ volatile("" ::: "memory");
	counter_add(&part->buckets[bucket & (PART_BUCKETS - 1)], 1, shared);
	counter_add(&part->total_ns, sample.ns, shared);
	counter_add(&part->oncpu_ns, sample.oncpu_ns, shared);
	if (sample.self_ns)
		counter_add(&part->self_ns, sample.self_ns, shared);
	squares_add(part->squares, sample.ns, shared);
	counter_raise(&part->not_min_ns, ~sample.ns, shared);
	counter_raise(&part->max_ns, sample.ns, shared);
	__asm__ volatile("" ::: "memory");
	counter_add(&part->count, 1, shared);
}

/* A subject says in 48 bits what a distribution measures: a kind, a number and an outcome. */
enum subject_kind {
	SUBJECT_SYSCALL = 1, /* plus an enum syscall_abi */
	SUBJECT_REQUEST = 6, /* these two are in the order of enum socket_side */
	SUBJECT_PEER,
	SUBJECT_FUNCTION,
	SUBJECT_ENTRIES,
	SUBJECT_TAIL_CALLS,
	SUBJECT_STAGE,
	SUBJECT_CHAIN,
	SUBJECT_FUNCTION_TRAPS,
	SUBJECT_FILE_TRAPS,
	SUBJECT_WAIT, /* waits for a CPU */
};

#define SUBJECT_BITS 48
#define OUTCOME_BITS 12

BPF_HOST_INLINE u64 subject_of(u64 kind, u32 number, u32 outcome)
{
	return (kind * (1ULL << 32) | number) << OUTCOME_BITS | outcome;
}

BPF_HOST_INLINE u32 subject_kind(u64 subject)
{
	return (u32)(subject >> (32 + OUTCOME_BITS));
}

BPF_HOST_INLINE bool subject_is_syscall(u64 subject)
{
	return subject_kind(subject) < SUBJECT_REQUEST;
}

/* The view whose aggregate holds a subject. */
BPF_HOST_INLINE enum view_id subject_view(u64 subject)
{
	if (subject_is_syscall(subject))
		return VIEW_SYSCALL;
	if (subject_kind(subject) < SUBJECT_FUNCTION)
		return subject_kind(subject) == SUBJECT_REQUEST ? VIEW_REQUEST : VIEW_PEER;
	if (subject_kind(subject) == SUBJECT_WAIT)
		return VIEW_BUDGET;
	return subject_kind(subject) < SUBJECT_STAGE || subject_kind(subject) > SUBJECT_CHAIN ?
		       VIEW_FUNC :
		       VIEW_CHAIN;
}

BPF_HOST_INLINE u32 subject_number(u64 subject)
{
	return (u32)(subject >> OUTCOME_BITS);
}

BPF_HOST_INLINE u32 subject_outcome(u64 subject)
{
	return subject & ((1U << OUTCOME_BITS) - 1);
}
