/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that match a thread's system call entries with their exits. */
#pragma once

#include "account/cpu.h"
#include "account/latency.h"

/* The ABIs of 32-bit programs have odd numbers. */
enum syscall_abi {
	ABI_X86_64, /* x32 as well: its numbers carry X32_BIT */
	ABI_I386,
	ABI_ARM64,
	ABI_ARM,
	ABIS,
};

/* For the host: the ABI of this machine's own programs, and that of its 32-bit ones. */
#ifdef __x86_64__
#define OWN_ABI ABI_X86_64
#define OTHER_ABI ABI_I386
#elif defined(__aarch64__)
#define OWN_ABI ABI_ARM64
#define OTHER_ABI ABI_ARM
#endif

#define X32_BIT 0x40000000
#define X86_URETPROBE 335
#define X86_UPROBE 336
#define MAX_ERRNO 4095
#define RESULT_ENOSYS (-38)

BPF_HOST_INLINE bool abi_is_32_bit(enum syscall_abi abi)
{
	return abi & 1;
}

/* The errno or the restart code in a call's result, or 0. */
BPF_HOST_INLINE u32 syscall_outcome(long result)
{
	return result < 0 && result >= -MAX_ERRNO ? (u32)-result : 0;
}

/* ERESTARTSYS, ERESTARTNOINTR, ERESTARTNOHAND and ERESTART_RESTARTBLOCK: no program sees them. */
BPF_HOST_INLINE bool outcome_is_restart(u32 outcome)
{
	return (outcome >= 512 && outcome <= 514) || outcome == 516;
}

/* The errno that a call failed with, or 0. */
BPF_HOST_INLINE int syscall_errno(long result)
{
	return outcome_is_restart(syscall_outcome(result)) ? 0 : (int)syscall_outcome(result);
}

enum call_phase {
	PHASE_UNKNOWN, /* the thread may be in a call that began unseen, as a fork's child is */
	PHASE_OUTSIDE,
	PHASE_INSIDE,
};

/* The number and the ABI are saved at entry, for execve and sigreturn change them. */
struct call_state {
	u64 entered;
	u64 clock_ns; /* the thread's clock at entry */
	u32 number;
	u16 abi;
	u16 phase;
};

enum call_end {
	CALL_UNSEEN,
	CALL_TIMED,
	CALL_DENIED, /* a seccomp filter's refusal, which has an exit and no entry */
};

BPF_HOST_INLINE void call_enter(struct call_state *call, enum syscall_abi abi, u32 number,
				const struct thread_clock *clock, u64 now)
{
	*call = (struct call_state){ now, clock_read(clock, now), number, abi, PHASE_INSIDE };
}

/*
 * On newer x86 kernels a user probe enters the kernel by the system calls uretprobe and uprobe. The
 * target did not make those calls, so they are not counted.
 */
BPF_HOST_INLINE bool call_is_for_probe(const struct call_state *call, long result)
{
	return __builtin_expect(call->number == X86_URETPROBE || call->number == X86_UPROBE, 0) &&
	       call->abi == ABI_X86_64 && result != RESULT_ENOSYS;
}

/* Applies an exit. A call that began before @since, when its process last joined, is unseen. */
BPF_HOST_INLINE enum call_end call_leave(struct call_state *call, long result, u64 since)
{
	enum call_phase phase = call->entered < since ? PHASE_UNKNOWN : call->phase;

	call->phase = PHASE_OUTSIDE;
	if (__builtin_expect(phase == PHASE_INSIDE, 1))
		return call_is_for_probe(call, result) ? CALL_UNSEEN : CALL_TIMED;
	return phase == PHASE_OUTSIDE && syscall_errno(result) ? CALL_DENIED : CALL_UNSEEN;
}

BPF_HOST_INLINE struct sample call_sample(const struct call_state *call,
					  const struct thread_clock *clock, u64 now)
{
	u64 ns = sat_sub(now, call->entered);

	return (struct sample){ ns, min_u64(ns, sat_sub(clock_read(clock, now), call->clock_ns)) };
}

BPF_HOST_INLINE u64 call_subject(const struct call_state *call, long result)
{
	return subject_of(SUBJECT_SYSCALL + call->abi, call->number,
			  syscall_outcome(abi_is_32_bit(call->abi) ? (int)result : result));
}

/* The sums of --per-process. Their dimension is a call's subject without its outcome. */
enum call_sum_index {
	CALLS_MADE,
	CALLS_FAILED,
	CALLS_ONCPU_NS,
	CALLS_OFFCPU_NS,
};

BPF_HOST_INLINE bool subject_failed(u64 subject)
{
	return subject_outcome(subject) && !outcome_is_restart(subject_outcome(subject));
}
