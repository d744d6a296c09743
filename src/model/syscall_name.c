// SPDX-License-Identifier: MIT
#include "model/syscall_name.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "account/syscall.h"

static const struct abi {
	const char *name;
	u32 architecture;
} x32 = { "x32", SCMP_ARCH_X32 }, abis[ABIS] = {
	[ABI_X86_64] = { "x86_64", SCMP_ARCH_X86_64 },
	[ABI_I386] = { "i386", SCMP_ARCH_X86 },
	[ABI_ARM64] = { "aarch64", SCMP_ARCH_AARCH64 },
	[ABI_ARM] = { "arm", SCMP_ARCH_ARM },
};

struct syscall_name syscall_name(u64 subject)
{
	const struct abi *abi = &abis[subject_kind(subject) - SUBJECT_SYSCALL];
	int number = (int)subject_number(subject);
	struct syscall_name call;
	char *name;

	if (abi == &abis[ABI_X86_64] && (number & ~0xffff) == X32_BIT)
		abi = &x32;
	/* The library gives negative numbers meanings of its own. */
	name = number < 0 ? NULL : seccomp_syscall_resolve_num_arch(abi->architecture, number);
	if (name)
		snprintf(call.name, sizeof(call.name), "%s", name);
	else
		snprintf(call.name, sizeof(call.name), "syscall_%d", number);
	free(name);
	call.abi = abi->name;
	return call;
}

bool syscall_abi_is_usual(const char *abi)
{
	return !strcmp(abi, abis[ABI_X86_64].name) || !strcmp(abi, abis[ABI_ARM64].name);
}
