/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that say why a thread is asleep. They need no system call hook: a sleeping thread's
 * saved registers still hold the number and the arguments of the call that it is in. Any call can
 * also wait for memory or for a lock of the kernel's, which only the kernel's stack shows. So
 * stats/kernel_waits.h has the last word.
 */
#pragma once

#include "account/futex.h"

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
	SLEEP_MEMORY,
	SLEEP_REASONS,
};

/* What a system call can sleep for. stats/call_class.c says which calls are in each class. */
enum call_class {
	CLASS_OTHER,
	CLASS_FUTEX,
	CLASS_SEMAPHORE,
	CLASS_POLL,
	CLASS_EVENT_LOOP, /* the same, but it waits on all of a process's sockets at once */
	CLASS_TIMER,
	CLASS_CHILD,
	CLASS_PATH, /* it uses a file system, and has no descriptor as its first argument */
	CLASS_OPEN, /* the same, but it can also wait for a FIFO's, a device's or a socket's peer */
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

/* What a descriptor, or a path that is being opened, refers to. */
enum descriptor_kind {
	FILE_UNKNOWN,
	FILE_STORAGE,
	FILE_EVENTS, /* a file of the kernel's own, where an interruptible read waits for news */
	FILE_FUSE,   /* storage whose requests sleep interruptibly */
	FILE_CLIENT, /* a socket that this side connected, so a read waits for an answer */
	FILE_SOCKET, /* any other socket. Work arrives on it, and on the next kind */
	FILE_INPUT,  /* a pipe, a terminal or an eventfd */
};

/* The flags of struct sleep_facts. */
#define FACT_STOPPED 1
#define FACT_UNINTERRUPTIBLE 2
#define FACT_IOWAIT 4
#define FACT_NO_USER 8	/* its registers say nothing: it is a kernel thread, or is exiting */
#define FACT_MUTEX 16	/* its futex is a mutex; see account/futex.h */
#define FACT_RECLAIM 32 /* it is reclaiming or compacting memory */

struct sleep_facts {
	u64 args[4];
	s32 number; /* of its system call, or negative outside one */
	u8 abi;
	u8 flags;
	u8 file; /* the enum descriptor_kind of what it opens, or as sleep_needs_file() says */
};

/*
 * A sleep's kind is one word: its reason, one of two flags or neither, and its system call. An idle
 * sleep is a wait for work, or one that the thread asked for. A sleep with neither flag is blocked.
 * Kind 0 is a sleep that nothing is known of.
 */
#define KIND_REASON_MASK 0xf
#define KIND_IDLE 0x10
#define KIND_PEER 0x20 /* the thread waits for a peer's answer */
#define KIND_FLAGS (KIND_IDLE | KIND_PEER)
#define KIND_CALL_SHIFT 6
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

/* Whether the sleep's kind depends on the descriptor that is the call's first argument. */
BPF_HOST_INLINE bool sleep_needs_file(enum call_class class)
{
	return class == CLASS_READ || class == CLASS_WRITE;
}

/* A reason, with KIND_IDLE if it applies, for a sleep inside a call. */
BPF_HOST_INLINE u32 reason_in_call(const struct sleep_facts *facts, enum call_class class)
{
	bool on_disk = facts->flags & (FACT_UNINTERRUPTIBLE | FACT_IOWAIT);

	switch (class) {
	case CLASS_FUTEX:
		return facts->flags & FACT_MUTEX ? SLEEP_LOCK : SLEEP_LOCK | KIND_IDLE;
	case CLASS_SEMAPHORE:
		return SLEEP_LOCK | KIND_IDLE;
	case CLASS_FILE_LOCK:
		return SLEEP_LOCK;
	case CLASS_POLL:
	case CLASS_EVENT_LOOP:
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
		if (facts->flags & FACT_IOWAIT || facts->file == FILE_FUSE ||
		    (on_disk && facts->file <= FILE_EVENTS))
			return SLEEP_DISK;
		return class == CLASS_READ && !on_disk &&
				       (facts->file >= FILE_SOCKET || facts->file == FILE_EVENTS) ?
			       SLEEP_IO | KIND_IDLE :
			       SLEEP_IO;
	case CLASS_OPEN:
		return on_disk || facts->file == FILE_FUSE ? SLEEP_DISK : SLEEP_OTHER;
	case CLASS_FILE:
	case CLASS_PATH:
		return SLEEP_DISK; /* however it sleeps, it can only be waiting for a file system */
	default:
		return facts->flags & FACT_IOWAIT ? SLEEP_DISK : SLEEP_OTHER;
	}
}

/* @kind, as a blocked sleep for @reason if that is not 0. A stop and reclaim are certain. */
BPF_HOST_INLINE u32 kind_with_reason(u32 kind, enum sleep_reason reason)
{
	if (!reason || kind == SLEEP_STOPPED || kind_reason(kind) == SLEEP_MEMORY)
		return kind;
	return (kind & ~(KIND_REASON_MASK | KIND_FLAGS)) | reason;
}

BPF_HOST_INLINE u32 kind_by_registers(const struct sleep_facts *facts, enum call_class class)
{
	if (facts->flags & FACT_STOPPED)
		return SLEEP_STOPPED;
	/* The kernel's workers, such as io_uring's and vhost's, wait for work interruptibly. */
	if (facts->flags & FACT_NO_USER)
		return facts->flags & FACT_IOWAIT	   ? SLEEP_DISK :
		       facts->flags & FACT_UNINTERRUPTIBLE ? SLEEP_OTHER :
							     SLEEP_OTHER | KIND_IDLE;
	if (facts->number < 0)
		return SLEEP_FAULT;
	return reason_in_call(facts, class) | kind_of_call(facts->abi, (u32)facts->number);
}

BPF_HOST_INLINE u32 sleep_kind_of(const struct sleep_facts *facts, enum call_class class)
{
	const u32 reclaims = FACT_RECLAIM | FACT_UNINTERRUPTIBLE;

	return kind_with_reason(kind_by_registers(facts, class),
				(facts->flags & reclaims) == reclaims ? SLEEP_MEMORY : 0);
}

/* Whether the kernel's stack can explain a sleep of @kind, or show that it is of another. */
BPF_HOST_INLINE bool sleep_needs_stack(const struct sleep_facts *facts, u32 kind)
{
	return facts->flags & FACT_UNINTERRUPTIBLE ||
	       (!(kind & KIND_IDLE) && facts->file != FILE_CLIENT && facts->file != FILE_SOCKET);
}

/*
 * The dimension of the sleep view is a kind without KIND_FLAGS. Above that, the ledger has a flag
 * and the number of the kernel function's name.
 */
#define SLEEP_UNINTERRUPTIBLE (1ULL << KIND_BITS)
#define SLEEP_WCHAN_SHIFT (KIND_BITS + 1)

BPF_HOST_INLINE u32 kind_in(u64 dimension)
{
	return dimension % (1U << KIND_BITS);
}

enum sleep_sum {
	SLEEP_BLOCKED_NS,
	SLEEP_IDLE_NS,
	SLEEP_PEER_NS,
	SLEEP_COUNT,
};

BPF_HOST_INLINE enum sleep_sum sleep_sum_of(u32 kind)
{
	_Static_assert(SLEEP_IDLE_NS == 1 && SLEEP_PEER_NS == KIND_PEER / KIND_IDLE,
		       "as the flags");
	return (kind & KIND_FLAGS) / KIND_IDLE;
}

BPF_HOST_INLINE u64 sleep_sums_ns(const u64 *sums)
{
	return sums[SLEEP_BLOCKED_NS] + sums[SLEEP_IDLE_NS] + sums[SLEEP_PEER_NS];
}
