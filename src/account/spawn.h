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

/* Past these sizes an exec's path and arguments are cut short, and no name is sought. */
#define EXEC_PATH_SIZE 4096
#define EXEC_ARGS_SIZE 16384
#define EXEC_SEARCH_SIZE (256 * 1024)

BPF_HOST_INLINE enum spawn_call spawn_call_x86_64(long number)
{
	switch (number & ~X32_BIT) {
	case 56:
		return CALL_CLONE;
	case 57:
		return CALL_FORK;
	case 58:
		return CALL_VFORK;
	case 59:
	case 520:
		return CALL_EXECVE;
	case 322:
	case 545:
		return CALL_EXECVEAT;
	default:
		return CALL_NONE;
	}
}

/* i386 and 32-bit Arm share their oldest numbers. */
BPF_HOST_INLINE enum spawn_call spawn_call_32(long number, long execveat)
{
	switch (number) {
	case 2:
		return CALL_FORK;
	case 11:
		return CALL_EXECVE;
	case 120:
		return CALL_CLONE;
	case 190:
		return CALL_VFORK;
	default:
		return number == execveat ? CALL_EXECVEAT : CALL_NONE;
	}
}

BPF_HOST_INLINE enum spawn_call spawn_call_arm64(long number)
{
	switch (number) {
	case 220:
		return CALL_CLONE;
	case 221:
		return CALL_EXECVE;
	case 281:
		return CALL_EXECVEAT;
	default:
		return CALL_NONE;
	}
}

BPF_HOST_INLINE enum spawn_call spawn_call_of(enum syscall_abi abi, long number)
{
	if ((number & ~X32_BIT) == 435) /* new calls have one number everywhere */
		return CALL_CLONE3;
	if (abi == ABI_X86_64)
		return spawn_call_x86_64(number);
	if (abi == ABI_ARM64)
		return spawn_call_arm64(number);
	return spawn_call_32(number, abi == ABI_I386 ? 358 : 387);
}

BPF_HOST_INLINE bool spawn_call_is_exec(enum spawn_call call)
{
	return call == CALL_EXECVE || call == CALL_EXECVEAT;
}

BPF_HOST_INLINE bool spawn_call_is_fork(enum spawn_call call)
{
	return call >= CALL_FORK && call <= CALL_CLONE3;
}
