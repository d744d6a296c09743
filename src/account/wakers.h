/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The rules that say who ended a sleep. */
#pragma once

#include "account/sleep.h"

/* What a CPU is running. Each can interrupt those before it. */
enum wake_context {
	WAKE_UNKNOWN, /* the wake-up was not seen */
	WAKE_TASK,
	WAKE_SOFTIRQ,
	WAKE_IRQ,
	WAKE_TIMER, /* a timer's callback, in any of those */
	WAKE_CONTEXTS,
};

/* One CPU's running timer callbacks, by the context that each runs in. */
struct timer_callbacks {
	u8 running[WAKE_TIMER];
};

/*
 * The context of a wake-up from @level, while the thread @tid has the CPU. An interrupt that
 * strikes inside a timer's callback is not that timer. The idle task wakes others only when it
 * handles an interrupt's work in its own loop.
 */
BPF_HOST_INLINE enum wake_context wake_context_of(const struct timer_callbacks *timers,
						  enum wake_context level, u32 tid)
{
	if (timers->running[masked_index(level, WAKE_TIMER)])
		return WAKE_TIMER;
	return level == WAKE_TASK && !tid ? WAKE_IRQ : level;
}

/* The waker's ids are 0 unless it is a task. */
struct waker {
	struct identity who;
	union comm comm;
	u32 tid;
	u32 context;
};

/*
 * The view's dimension holds, from its lowest bit: the sleep's kind, the waker's context and its
 * thread id, and the number of the object's name in the ledger.
 */
#define WAKE_CONTEXT_SHIFT KIND_BITS
#define WAKE_TID_SHIFT (WAKE_CONTEXT_SHIFT + 3)
#define WAKE_OBJECT_SHIFT (WAKE_TID_SHIFT + 22)

BPF_HOST_INLINE u64 wake_dimension(u32 kind, const struct waker *waker)
{
	return kind | (u64)waker->context << WAKE_CONTEXT_SHIFT | (u64)waker->tid << WAKE_TID_SHIFT;
}

/* The bits of @dimension from @shift up to @next_shift. */
BPF_HOST_INLINE u32 wake_part(u64 dimension, u32 shift, u32 next_shift)
{
	return (u32)(dimension % (1ULL << next_shift) >> shift);
}
