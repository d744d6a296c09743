/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that say why a thread is asleep. They need no system call hook: a sleeping thread's
 * saved registers still hold the number and the arguments of the call that it is in.
 */
#pragma once

#include "account/syscall.h"

enum sleep_reason {
	SLEEP_UNKNOWN, /* the back end cannot tell */
	SLEEP_LOCK,
	SLEEP_DISK,
	SLEEP_FAULT,
	SLEEP_POLL,
	SLEEP_IO,
	SLEEP_TIMER,
	SLEEP_CHILD,
	SLEEP_STOPPED,
	SLEEP_OTHER,
	SLEEP_REASONS,
};

/* What a system call can sleep for. stats/call_class.c says which calls are in each class. */
enum call_class {
	CLASS_OTHER,
	CLASS_FUTEX,
	CLASS_SEMAPHORE,
	CLASS_POLL,
	CLASS_TIMER,
	CLASS_CHILD,
	CLASS_PATH, /* it uses a file system, and has no descriptor as its first argument */
	CLASS_QUEUE_READ,
	CLASS_QUEUE_WRITE,
	/* The rest have a descriptor as their first argument. */
	CLASS_READ,
	CLASS_WRITE,
	CLASS_FILE,
	CLASS_FILE_LOCK,
};

#define CLASSED_CALLS 512

/* An enum call_class for each number of the kernel's own ABI, and of its 32-bit one. */
struct call_classes {
	u8 of[2][CLASSED_CALLS];
};

/* What a descriptor refers to. */
enum descriptor_kind {
	FILE_UNKNOWN,
	FILE_STORAGE,
	FILE_STREAM,   /* a pipe, or a socket that this side connected */
	FILE_REQUESTS, /* work arrives on it: an accepted or unconnected socket, or a terminal */
};

/* The flags of struct sleep_facts. */
#define FACT_STOPPED 1
#define FACT_UNINTERRUPTIBLE 2
#define FACT_IOWAIT 4
#define FACT_NO_USER 8 /* its registers say nothing: it is a kernel thread, or is exiting */

struct sleep_facts {
	u64 args[4];
	u64 stack;  /* its stack pointer in user space */
	s32 number; /* of its system call, or negative outside one */
	u8 abi;
	u8 flags;
	u8 file;       /* the enum descriptor_kind of its first argument, if sleep_needs_file() */
	u8 same_futex; /* its previous futex wait was at the same address, for the same value */
};

/*
 * A sleep's kind is one word: its reason, whether it is idle, and its system call. An idle sleep
 * is a wait for work, or one that the thread asked for. Kind 0 is a sleep that nothing is known of.
 */
#define KIND_REASON_MASK 0xf
#define KIND_IDLE 0x10
#define KIND_CALL_SHIFT 5
#define KIND_NUMBER_BITS 10
#define KIND_BITS (KIND_CALL_SHIFT + KIND_NUMBER_BITS + 4)

BPF_HOST_INLINE enum sleep_reason kind_reason(u32 kind)
{
	return kind & KIND_REASON_MASK;
}

/* The part of a kind that names a call. A number that no call has gives 0, as does no call. */
BPF_HOST_INLINE u32 kind_of_call(u32 abi, u32 number)
{
	u32 plain = number & ~X32_BIT, x32 = number / X32_BIT & 1;

	if (plain >> KIND_NUMBER_BITS)
		return 0;
	return (((SUBJECT_SYSCALL + abi) << 1 | x32) << KIND_NUMBER_BITS | plain)
	       << KIND_CALL_SHIFT;
}

/* The call in @kind as call_subject() gives it, or 0 if there is none. */
BPF_HOST_INLINE u64 kind_call(u32 kind)
{
	u32 call = kind >> KIND_CALL_SHIFT, rest = call >> KIND_NUMBER_BITS;

	return subject_of(rest >> 1, call % (1U << KIND_NUMBER_BITS) | (rest & 1) * X32_BIT, 0);
}

BPF_HOST_INLINE enum call_class call_class_of(const volatile struct call_classes *classes,
					      const struct sleep_facts *facts)
{
	u32 plain = (u32)facts->number & ~X32_BIT;

	if (plain >= CLASSED_CALLS)
		return CLASS_OTHER;
	return classes->of[masked_index(facts->abi, 2)][masked_index(plain, CLASSED_CALLS)];
}

BPF_HOST_INLINE bool sleep_needs_file(const struct sleep_facts *facts, enum call_class class)
{
	return class == CLASS_READ || (class == CLASS_WRITE && facts->flags & FACT_UNINTERRUPTIBLE);
}

/* futex(2)'s operations, and a robust mutex's word: a flag above its owner's thread id. */
#define FUTEX_OP_MASK 0x7f
#define FUTEX_OP_WAIT 0
#define FUTEX_OP_LOCK_PI 6
#define FUTEX_OP_WAIT_BITSET 9
#define FUTEX_OP_LOCK_PI2 13
#define FUTEX_HAS_WAITERS 0x80000000U
#define FUTEX_OWNERS (1U << 22)
#define OWN_FRAME_SIZE 256

/*
 * Whether a futex wait is for a mutex that another thread holds. Condition variables, semaphores
 * and joins sleep in the same call, and there a thread may only be waiting for work. The value that
 * the thread expects at the address tells them apart.
 */
BPF_HOST_INLINE bool futex_is_mutex(const struct sleep_facts *facts)
{
	u32 op = facts->args[1] & FUTEX_OP_MASK, value = (u32)facts->args[2];

	if (op == FUTEX_OP_LOCK_PI || op == FUTEX_OP_LOCK_PI2)
		return true;
	/*
	 * 2 is glibc's "locked, with waiters". musl's condition variables wait for 2 as well, but
	 * on a word in the waiter's own stack frame. Its mutexes, and robust ones, set the top bit.
	 */
	if (op == FUTEX_OP_WAIT)
		return value == 2 ? facts->args[0] - facts->stack >= OWN_FRAME_SIZE :
				    value - FUTEX_HAS_WAITERS - 1 < FUTEX_OWNERS;
	/*
	 * Rust's mutexes and glibc's read-write locks wait for 2 or 3 every time. A condition
	 * variable's counter has each value once, unless its wait times out.
	 */
	return op == FUTEX_OP_WAIT_BITSET && value / 2 == 1 && !facts->args[3] && facts->same_futex;
}

/* A reason, with KIND_IDLE if it applies, for a sleep inside a call. */
BPF_HOST_INLINE u32 reason_in_call(const struct sleep_facts *facts, enum call_class class)
{
	bool on_disk = facts->flags & (FACT_UNINTERRUPTIBLE | FACT_IOWAIT);

	switch (class) {
	case CLASS_FUTEX:
		return futex_is_mutex(facts) ? SLEEP_LOCK : SLEEP_LOCK | KIND_IDLE;
	case CLASS_SEMAPHORE:
		return SLEEP_LOCK | KIND_IDLE;
	case CLASS_FILE_LOCK:
		return SLEEP_LOCK;
	case CLASS_POLL:
		return SLEEP_POLL | KIND_IDLE;
	case CLASS_TIMER:
		return SLEEP_TIMER | KIND_IDLE;
	case CLASS_CHILD:
		return SLEEP_CHILD | KIND_IDLE;
	case CLASS_QUEUE_READ:
		return SLEEP_IO | KIND_IDLE;
	case CLASS_QUEUE_WRITE:
		return SLEEP_IO;
	case CLASS_READ:
	case CLASS_WRITE:
		/* The locks inside pipes and sockets are uninterruptible too. */
		if (facts->flags & FACT_IOWAIT || (on_disk && facts->file <= FILE_STORAGE))
			return SLEEP_DISK;
		return !on_disk && facts->file == FILE_REQUESTS ? SLEEP_IO | KIND_IDLE : SLEEP_IO;
	case CLASS_FILE:
	case CLASS_PATH:
		return on_disk ? SLEEP_DISK : SLEEP_OTHER;
	default:
		return facts->flags & FACT_IOWAIT ? SLEEP_DISK : SLEEP_OTHER;
	}
}

BPF_HOST_INLINE u32 sleep_kind_of(const struct sleep_facts *facts, enum call_class class)
{
	if (facts->flags & FACT_STOPPED)
		return SLEEP_STOPPED;
	if (facts->flags & FACT_NO_USER)
		return facts->flags & FACT_IOWAIT ? SLEEP_DISK : SLEEP_OTHER;
	if (facts->number < 0)
		return SLEEP_FAULT;
	return reason_in_call(facts, class) | kind_of_call(facts->abi, (u32)facts->number);
}

/* The sums of the sleep view. Their dimension is a kind without KIND_IDLE. */
enum sleep_sum {
	SLEEP_BLOCKED_NS,
	SLEEP_IDLE_NS,
	SLEEP_COUNT,
};

BPF_HOST_INLINE enum sleep_sum sleep_sum_of(u32 kind)
{
	return kind & KIND_IDLE ? SLEEP_IDLE_NS : SLEEP_BLOCKED_NS;
}
