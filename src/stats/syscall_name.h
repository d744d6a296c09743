/* SPDX-License-Identifier: MIT */
/* Converts between system calls' numbers and names, for each ABI. */
#pragma once

#include "account/types.h"

struct syscall_name {
	char name[48]; /* "syscall_N" for a number that has none */
	const char *abi;
};

/* @subject is from call_subject(). */
struct syscall_name syscall_name(u64 subject);

/* Whether @abi is that of a 64-bit program on its own kernel. */
bool syscall_abi_is_usual(const char *abi);

/* The native number of the call that a tracepoint names @name. Negative if unknown. */
int syscall_number_of(const char *name);
