/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The one record of a member's thread. The core's hooks write it, and the views and the loader read
 * it. Its points in time are on the member_clock() of the thread's process.
 */
#pragma once

#include "account/budget.h"
#include "account/cpu.h"
#include "account/sleep.h"
#include "account/stall.h"
#include "account/thread.h"

/* Values of `kind` for a thread that is in no known sleep. */
#define KIND_UNSEEN 0 /* it has not switched since it became a member */
#define KIND_RUNNABLE SLEEP_REASONS

#define ON_CPU (~0ULL)

/* The parts of `last_futex`. */
#define LAST_FUTEX_DIGEST 0x3fff /* of the wait's address and value */
#define LAST_FUTEX_UNREAD 0x4000 /* BPF could not read the waiter's memory */
#define LAST_FUTEX_LOCKS 0x8000

#define DIGEST_UNJUDGED 2 /* no sleep's: the loader had not judged the stack of `last_kind` */

struct thread_sleep {
	u64 cursor; /* the time up to which the sleep has been charged, or ON_CPU */
	u32 kind;
	u32 period; /* when the membership period of `kind` began, modulo 2^32 */
	/* The latest sleep that was classified. */
	u32 last_kind; /* with the number of its stack above KIND_BITS */
	s32 bin;
	u32 last_digest; /* from sleep_digest(), or 0 if the next sleep must be classified anyway */
	u16 last_at;	 /* in units of 2^RECENT_SHIFT ns, and wraps round */
	u16 last_futex;	 /* the latest futex wait */
};

struct core_thread {
	/* A switch uses these. */
	struct thread_sched sched;
	u16 process;  /* its process's slot */
	u16 cell_cpu; /* the CPU that it last ran on */
	u32 cell;     /* its cell for that CPU */
	u32 owner;
	u32 arrivals;	/* the kernel's count of its switch-ins, as of its latest slice */
	u64 left_at;	/* its latest switch-out */
	u64 arrived_at; /* its latest switch-in */
	u64 waited_ns;	/* for a CPU, since that switch-in */
	struct thread_sleep sleep;
	u64 steal_base;	  /* while it runs: how much of its CPU's steal has been accounted for */
	u64 throttled_ns; /* the most that is throttled of the wait that is charged next */
	struct quota_cursor quota;
	u32 ended_kind;	    /* of the sleep that ended at `arrived_at`, or 0 if it did not sleep */
	u64 ended_sleep_ns; /* the length of that sleep */
	u64 ended_wait_ns;  /* and of the wait that followed it */
	u64 longest_wait_ns;
	s64 overlap_ns;		   /* see BUDGET_OVERLAP_NS */
	struct thread_clock clock; /* in ktime */
	u64 serving; /* the socket of the request that it read last, until it replies */
	u64 awaited; /* the socket of its latest call, which may have been answered since */
	struct rhythm rhythm;
	struct stretch stretch;

	/* A boundary and the thread's end use these. */
	u64 settled_at;
	struct usage usage; /* as of `settled_at` */
	u32 settling;	    /* a lock */
	u32 tid;	    /* in procstat's namespace; 0 outside it */
	u32 global_tid;
	union {
		u32 awaited_sums; /* during a sleep with KIND_PEER: the slot of that peer's sums */
		u32 preempted_call; /* from a preemption to the next sleep: call_digest() */
	};
	union comm comm;
};
_Static_assert(sizeof(struct core_thread) == 320, "a large machine has 131,072 of them");

BPF_HOST_INLINE bool thread_is_off_cpu(const struct core_thread *thread)
{
	return *(const volatile u64 *)&thread->sleep.cursor != ON_CPU;
}

/* Whether the thread's latest switch-out began a sleep of a known kind. */
BPF_HOST_INLINE bool thread_has_slept(const struct core_thread *thread)
{
	return thread->sleep.kind != KIND_UNSEEN && thread->sleep.kind != KIND_RUNNABLE;
}
