/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that name the system call behind a new task or a new program. */
#pragma once

#include "account/syscall.h"

enum spawn_call {
	CALL_NONE, /* some other call, or a thread that the kernel made */
	CALL_FORK,
	CALL_VFORK,
	CALL_CLONE,
	CALL_CLONE3,
	CALL_EXECVE,
	CALL_EXECVEAT,
	SPAWN_CALLS,
};

/* The new processes and threads that the log has lost, by the call that made them. */
struct unlogged_starts {
	u64 counts[8][2]; /* the second index is 1 for threads */
};
_Static_assert(SPAWN_CALLS <= 8, "BPF bounds the index with a mask");

/* Past these sizes an exec's path and arguments are truncated, and the search for names stops. */
#define EXEC_PATH_SIZE 4096
#define EXEC_ARGS_SIZE 16384
#define EXEC_SEARCH_SIZE (256 * 1024)

/*
 * Names the call with @number, given one ABI's number for each. Pass -1 for a call that the ABI
 * lacks.
 */
BPF_HOST_INLINE enum spawn_call spawn_call_among(long number, long fork, long vfork, long clone,
						 long execve, long execveat)
{
	if (number < 0)
		return CALL_NONE;
	if (number == fork || number == vfork)
		return number == fork ? CALL_FORK : CALL_VFORK;
	if (number == execve || number == execveat)
		return number == execve ? CALL_EXECVE : CALL_EXECVEAT;
	return number == clone ? CALL_CLONE : CALL_NONE;
}

BPF_HOST_INLINE enum spawn_call spawn_call_of(enum syscall_abi abi, long number)
{
	long plain = number & ~X32_BIT;

	if (plain == 435) /* newer calls have one number in every ABI */
		return CALL_CLONE3;
	if (abi == ABI_X86_64 && plain >= 512) /* x32 has exec calls of its own */
		return spawn_call_among(plain, -1, -1, -1, 520, 545);
	if (abi == ABI_X86_64)
		return spawn_call_among(plain, 57, 58, 56, 59, 322);
	if (abi == ABI_ARM64)
		return spawn_call_among(number, -1, -1, 220, 221, 281);
	return spawn_call_among(number, 2, 190, 120, 11, abi == ABI_I386 ? 358 : 387);
}

BPF_HOST_INLINE bool spawn_call_is_exec(enum spawn_call call)
{
	return call == CALL_EXECVE || call == CALL_EXECVEAT;
}

BPF_HOST_INLINE bool spawn_call_is_fork(enum spawn_call call)
{
	return call >= CALL_FORK && call <= CALL_CLONE3;
}
