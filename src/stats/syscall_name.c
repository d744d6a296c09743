// SPDX-License-Identifier: MIT
#include "stats/syscall_name.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "account/syscall.h"
#include "util/util.h"

static const struct abi {
	const char *name;
	u32 architecture;
} x32 = { "x32", SCMP_ARCH_X32 }, abis[ABIS] = {
	[ABI_X86_64] = { "x86_64", SCMP_ARCH_X86_64 },
	[ABI_I386] = { "i386", SCMP_ARCH_X86 },
	[ABI_ARM64] = { "aarch64", SCMP_ARCH_AARCH64 },
	[ABI_ARM] = { "arm", SCMP_ARCH_ARM },
};

/*
 * Calls that Debian 12's libseccomp does not know. Since Linux 5.1 every ABI gives them one number.
 */
#define FIRST_NEW_CALL 457
static const char *const new_calls[] = {
	"statmount",	    "listmount",     "lsm_get_self_attr", "lsm_set_self_attr",
	"lsm_list_modules", "mseal",	     "setxattrat",	  "getxattrat",
	"listxattrat",	    "removexattrat", "open_tree_attr",	  "file_getattr",
	"file_setattr",	    "listns",	     "rseq_slice_yield",  "fchroot",
};

struct syscall_name syscall_name(u64 subject)
{
	const struct abi *abi = &abis[subject_kind(subject) - SUBJECT_SYSCALL];
	int number = (int)subject_number(subject);
	struct syscall_name call;
	char *name;
	u32 new_call;

	if (abi == &abis[ABI_X86_64] && (number & ~0xffff) == X32_BIT)
		abi = &x32;
	new_call = (u32)(abi == &x32 ? number & ~X32_BIT : number) - FIRST_NEW_CALL;
	/* The library gives negative numbers meanings of its own. */
	name = number < 0 ? NULL : seccomp_syscall_resolve_num_arch(abi->architecture, number);
	if (name)
		snprintf(call.name, sizeof(call.name), "%s", name);
	else if (new_call < ARRAY_SIZE(new_calls))
		snprintf(call.name, sizeof(call.name), "%s", new_calls[new_call]);
	else
		snprintf(call.name, sizeof(call.name), "syscall_%d", number);
	free(name);
	call.abi = abi->name;
	return call;
}

int syscall_number_of(const char *name)
{
	int number = seccomp_syscall_resolve_name(name);

	/* The kernel's own name for stat, uname and a few more begins with "new". */
	if (number < 0 && !strncmp(name, "new", strlen("new")))
		number = seccomp_syscall_resolve_name(name + strlen("new"));
	return number;
}

bool syscall_abi_is_usual(const char *abi)
{
	return !strcmp(abi, abis[ABI_X86_64].name) || !strcmp(abi, abis[ABI_ARM64].name);
}
