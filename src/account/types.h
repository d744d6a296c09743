/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the accounting rules need in order to compile for both BPF and the host. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define BPF_HOST_INLINE static inline __attribute__((always_inline, unused))

#ifndef likely /* libbpf has these from 1.6 on */
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif
#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (*(volatile typeof(place) *)&(place) = (value))

/*
 * In BPF a SUBPROGRAM is a global function, which the verifier checks once and not at each call. It
 * takes at most five arguments, must test its pointers for NULL, and returns an int.
 * BACK_END declares a function that the rules call, and that BPF and the host each define.
 */
#ifdef __bpf__
#define SUBPROGRAM __attribute__((noinline))
#define BACK_END BPF_HOST_INLINE
#else
#define SUBPROGRAM static inline
#define BACK_END extern
#endif

/* A task's name as the kernel stores it: at most 15 bytes, padded with zeros. */
#define COMM_SIZE 16
union comm {
	char text[COMM_SIZE];
	u64 words[2];
};

/* @name, which may be NULL, truncated to a comm's length. */
BPF_HOST_INLINE union comm comm_of(const char *name)
{
	union comm comm = { 0 };

	for (int i = 0; name && i < COMM_SIZE - 1 && name[i]; i++)
		comm.text[i] = name[i];
	return comm;
}

/* One process among all that ever ran: PIDs are reused, a PID and a birth time are not. */
struct identity {
	u64 birth; /* in any unit, as long as a source keeps to one */
	u32 tgid;  /* in the namespace that the source observes */
	u32 pid;   /* in procstat's namespace; 0 outside it */
};

#define UNKNOWN_TGID (~0U)   /* stands for a process that could not be identified */
#define THROTTLED_TGID (~1U) /* stands for a CPU quota, where a process is expected */

BPF_HOST_INLINE u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

BPF_HOST_INLINE u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

/*
 * @index modulo @size, which is a power of two. The BPF verifier needs to see the mask, which clang
 * leaves out where it can prove by other means that the index is in range.
 */
BPF_HOST_INLINE u32 masked_index(u32 index, u32 size)
{
#ifdef __bpf__
	__asm__ volatile("" : "+r"(index));
#endif
	return index & (size - 1);
}

/*
 * Makes the return value of a bpf_loop() callback. The verifier must see that the value is 0 or 1.
 * Without the barrier, clang 18 and later drop the comparison when a global function's body proves
 * that, although the verifier does not look inside the function.
 */
BPF_HOST_INLINE long stop_if(int condition)
{
	__asm__ volatile("" : "+r"(condition));
	return condition != 0;
}

#ifndef __bpf__
/* a * b / c, rounded down, with no overflow on the way. A c of 0 counts as 1. */
static inline u64 mul_div(u64 a, u64 b, u64 c)
{
	return (u64)((unsigned __int128)a * b / (c ? c : 1));
}
#endif

/* a - b, or 0 where b is the greater. */
BPF_HOST_INLINE u64 sat_sub(u64 a, u64 b)
{
	if (__builtin_expect(a < b, 0))
		return 0;
#ifdef __bpf__
	/* Otherwise clang emits its own saturating subtraction, which takes two branches in BPF. */
	__asm__ volatile("" : "+r"(a));
#endif
	return a - b;
}
