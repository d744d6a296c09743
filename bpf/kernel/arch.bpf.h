/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers and the system calls of x86-64 and of arm64, under the same names. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "account/spawn.h"
#include "bpf/kernel/fields.bpf.h"

#if defined(__TARGET_ARCH_x86)
#define TS_COMPAT 0x2
#define FLAGS_REGISTER flags
#define GOROUTINE_REGISTER r14
#define FRAME_REGISTER bp
#define FIRST_ARG_REGISTER di
#define SECOND_ARG_REGISTER si
#define THIRD_ARG_REGISTER dx
#define FIFTH_ARG_REGISTER r8
#define KPROBE_FIRST_ARG_REGISTER di
#define KPROBE_FOURTH_ARG_REGISTER cx
#define CALL_SENDTO 44
#define CALL_SENDMSG 46
#define CALL_SENDMMSG 307
#define IP_REGISTER ip
#define LINK_REGISTER(regs) 0
#define PT_REGS_WORDS 21

static __always_inline u64 task_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline enum syscall_abi syscall_abi(const struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT ? ABI_I386 : ABI_X86_64;
}

static __always_inline long syscall_number(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

/* One of the first three arguments of a call that failed, and so left its registers alone. */
static __always_inline u64 syscall_arg(const struct pt_regs *regs, enum syscall_abi abi, int index)
{
	u64 compat[] = { (u32)regs->bx, (u32)regs->cx, (u32)regs->dx };
	u64 native[] = { regs->di, regs->si, regs->dx };

	return abi == ABI_I386 ? compat[index] : native[index];
}

/* The first four arguments of a call that has not returned. */
static __always_inline void read_syscall_args(const struct pt_regs *regs, enum syscall_abi abi,
					      u64 args[4])
{
	if (unlikely(abi == ABI_I386)) {
		for (int index = 0; index < 3; index++)
			args[index] = syscall_arg(regs, ABI_I386, index);
		args[3] = (u32)regs->si;
		/* Keeps clang from merging the branches into loads at a variable offset. */
		__asm__ volatile("" ::: "memory");
		return;
	}
	for (int index = 0; index < 3; index++)
		args[index] = syscall_arg(regs, ABI_X86_64, index);
	args[3] = regs->r10;
}
#else
#define TIF_32BIT (1UL << 22)
#define FLAGS_REGISTER pstate
#define GOROUTINE_REGISTER regs[28]
#define FRAME_REGISTER regs[29]
#define FIRST_ARG_REGISTER orig_x0
#define SECOND_ARG_REGISTER regs[1]
#define THIRD_ARG_REGISTER regs[2]
#define FIFTH_ARG_REGISTER regs[4]
#define KPROBE_FIRST_ARG_REGISTER regs[0]
#define KPROBE_FOURTH_ARG_REGISTER regs[3]
#define CALL_SENDTO 206
#define CALL_SENDMSG 211
#define CALL_SENDMMSG 269
#define IP_REGISTER pc
#define LINK_REGISTER(of) ((of)->regs[30])
#define PT_REGS_WORDS 33

static __always_inline u64 task_thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline enum syscall_abi syscall_abi(const struct task_struct *task)
{
	return task->thread_info.flags & TIF_32BIT ? ABI_ARM : ABI_ARM64;
}

static __always_inline long syscall_number(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline u64 syscall_arg(const struct pt_regs *regs, enum syscall_abi abi, int index)
{
	u64 args[] = { regs->orig_x0, regs->regs[1], regs->regs[2] };

	return abi == ABI_ARM ? (u32)args[index] : args[index];
}

static __always_inline void read_syscall_args(const struct pt_regs *regs, enum syscall_abi abi,
					      u64 args[4])
{
	for (int index = 0; index < 3; index++)
		args[index] = syscall_arg(regs, ABI_ARM64, index);
	args[3] = regs->regs[3];
}
#endif
