/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that tell a wait for a mutex from the other futex waits. Condition variables,
 * semaphores, barriers and joins sleep in the same call, and there a thread may only be waiting for
 * work.
 *
 * Most mutexes wait for the value 2, "locked, with waiters". So does any counter that happens to be
 * at 2. Such a wait is for a mutex only with a second sign: the words around the futex are those of
 * a lock that is held, or the waiter's code has the 2 as a constant, where a counter's code passes
 * on the value that it read.
 */
#pragma once

#include "account/syscall.h"

#define FUTEX_OP_MASK 0x7f
#define FUTEX_OP_WAIT 0
#define FUTEX_OP_LOCK_PI 6
#define FUTEX_OP_WAIT_BITSET 9
#define FUTEX_OP_LOCK_PI2 13
#define FUTEX_OP_OF_RUST 0x89 /* WAIT_BITSET, private, on the monotonic clock */
#define FUTEX_HAS_WAITERS 0x80000000U
#define MOST_TIDS (1U << 22)

enum futex_use {
	FUTEX_PARKS,
	FUTEX_LOCKS,
	FUTEX_UNCLEAR, /* ask futex_memory_shows_lock() */
};

/* musl's mutexes, and robust ones, have a flag above their owner. */
BPF_HOST_INLINE bool futex_value_has_owner(u32 value)
{
	return value - FUTEX_HAS_WAITERS - 1 < MOST_TIDS;
}

/* What the arguments of futex(2) say by themselves. */
BPF_HOST_INLINE enum futex_use futex_use_of(const u64 args[4])
{
	u32 op = args[1] & FUTEX_OP_MASK, value = (u32)args[2];

	if (op == FUTEX_OP_LOCK_PI || op == FUTEX_OP_LOCK_PI2)
		return FUTEX_LOCKS;
	if (op != FUTEX_OP_WAIT && op != FUTEX_OP_WAIT_BITSET)
		return FUTEX_PARKS;
	if (futex_value_has_owner(value))
		return FUTEX_LOCKS;
	return value / 2 == 1 ? FUTEX_UNCLEAR : FUTEX_PARKS; /* a read-write lock waits for 3 too */
}

/*
 * Whether an unclear wait is for a mutex, given that the thread's last one had the same address and
 * value. Rust's condition variables never wait twice for one value, unless a wait times out. This
 * finds contention in Rust on musl, whose syscall() hides its caller.
 */
BPF_HOST_INLINE bool futex_repeat_shows_lock(const u64 args[4])
{
	return !(((u32)args[1] ^ FUTEX_OP_OF_RUST) | args[3]);
}

/* A thread that is in futex(2). */
struct futex_waiter {
	u64 address;
	u32 op;
	u32 value;
	enum syscall_abi abi;
	u64 ip;
	u64 sp;
	u64 link; /* arm64's return address, or 0 if that is not known */
};

/*
 * Reads the waiter's memory, and gives zeros for what it cannot read. It reads no page from a file.
 */
typedef void futex_reader(const struct futex_waiter *waiter, u64 address, void *out, u32 size);

/* The conditions below are joined by arithmetic, which saves the BPF verifier a branch for each. */

/* 1 if @word is below @limit, and else 0. */
BPF_HOST_INLINE u64 word_is_below(u64 word, u64 limit)
{
	u64 difference = word - limit;

#ifdef __bpf__
	__asm__ volatile("" : "+r"(difference));
#endif
	return difference >> 63;
}

#define MUTEX_KINDS 1024
#define MUTEX_COUNTS_DEPTH 0x31 /* the kinds that do: recursive, robust and priority-inheriting */
#define MOST_MUTEX_USERS 4096	/* its owner, and the waiters of its condition variables */

/*
 * If @after are the words that follow the futex in a held pthread_mutex_t of glibc, returns the
 * owner's thread id, in its own PID namespace. Otherwise returns 0.
 */
BPF_HOST_INLINE u32 glibc_mutex_owner(const u32 after[4], enum syscall_abi abi)
{
	bool narrow = abi == ABI_I386 || abi == ABI_ARM;
	u32 depth = after[0], owner = after[1];
	u32 users = narrow ? after[3] : after[2], kind = narrow ? after[2] : after[3];

	return owner *
	       (u32)(word_is_below(owner, MOST_TIDS) & word_is_below(users - 1, MOST_MUTEX_USERS) &
		     word_is_below(kind, MUTEX_KINDS) &
		     (word_is_below(depth, 1) ^ word_is_below(0, kind & MUTEX_COUNTS_DEPTH)));
}

#define RWLOCK_HAS_WRITER 2

/*
 * Whether these words are those of a pthread_rwlock_t of glibc that a writer holds or is next for.
 */
BPF_HOST_INLINE u64 glibc_rwlock_has_writer(u32 readers, u32 phase, u32 writer, u32 padding)
{
	return word_is_below(
		(~readers & RWLOCK_HAS_WRITER) | phase >> 2 | ((writer | 2) ^ 3) | padding, 1);
}

#define CODE_WORDS 8 /* how far before a call its arguments are looked for */
#define X86_MOV_2_TO_EDX 0x02ba
#define X86_MOV_2_TO_ECX 0x02b9
#define X86_MOV_BITS 40
#define ARM64_MOV_2_TO_W0 0x52800040
#define ARM64_WIDE 0x80000000

/* Whether @code loads the constant 2 as the third argument of a call, or else as the @fourth. */
BPF_HOST_INLINE u64 code_passes_2(const u32 code[CODE_WORDS], enum syscall_abi abi, bool fourth)
{
	u64 x86 = X86_MOV_2_TO_EDX - fourth * (X86_MOV_2_TO_EDX - X86_MOV_2_TO_ECX);
	u64 found = 0;

	for (u32 i = 0; abi == ABI_ARM64 && i < CODE_WORDS; i++)
		found |= word_is_below((code[i] & ~ARM64_WIDE) ^ (ARM64_MOV_2_TO_W0 + 2U + fourth),
				       1);
	for (u32 i = 0; abi == ABI_X86_64 && i + 1 < CODE_WORDS; i++) {
		u64 bytes = code[i] | (u64)code[i + 1] << 32;

		for (u32 shift = 0; shift < 32; shift += 8)
			found |= word_is_below((bytes >> shift) % (1ULL << X86_MOV_BITS) ^ x86, 1);
	}
	return found;
}

/* Settles a FUTEX_UNCLEAR wait. */
BPF_HOST_INLINE bool futex_memory_shows_lock(const struct futex_waiter *waiter, futex_reader *read)
{
	bool by_rust = waiter->op == FUTEX_OP_OF_RUST;
	u32 before[3], after[4], code[CODE_WORDS];
	u64 call = waiter->ip;

	read(waiter, waiter->address + sizeof(u32), after, sizeof(after));
	if (glibc_mutex_owner(after, waiter->abi))
		return true;
	/* A thread waits on a read-write lock's third word or on its fourth. */
	read(waiter, waiter->address - sizeof(before), before, sizeof(before));
	if (!by_rust &&
	    (glibc_rwlock_has_writer(before[1], waiter->value, after[0], after[1] | after[2]) |
	     glibc_rwlock_has_writer(before[0], before[2], waiter->value, after[0] | after[1])))
		return true;
	/*
	 * glibc's own locks, such as malloc's, make the system call in line. Rust goes through
	 * syscall(). Other callers of that are left out, because oneTBB parks its idle threads with
	 * the very code of a mutex.
	 */
	if (by_rust) {
		call = waiter->link;
		if (waiter->abi == ABI_X86_64)
			read(waiter, waiter->sp, &call, sizeof(call));
	}
	read(waiter, call - sizeof(code), code, sizeof(code));
	return code_passes_2(code, waiter->abi, by_rust) & ~waiter->value & 1;
}
