/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs of --profile share with the loader. */
#pragma once

#include "account/profile.h"
#include "account/runtime.h"
#include "bpf/abi/thread.h"

/* Tells one stretch that a thread spends off its CPU from its others. 0 while the thread runs. */
BPF_HOST_INLINE u64 off_cpu_stretch(const struct core_thread *thread)
{
	return thread_is_off_cpu(thread) ? *(const volatile u64 *)&thread->left_at + 1 : 0;
}

/* Times here are on the process's member_clock(). */
struct profile_thread {
	u64 held;      /* the off_cpu_stretch() whose sample stands until the thread runs, or 0 */
	u64 resumed;   /* when it ran again after a held sample. The loader sets it back to 0 */
	u64 waited_ns; /* for a CPU, just before that */
	/* A sample that was spoilt because the thread ran during the copy, or zeros. */
	u32 owed_activity;
	u32 owed_kind; /* as in struct thread_sleep */
};

enum sample_flag {
	SAMPLE_HELD = 1,
	SAMPLE_KERNEL_ONLY = 2,	  /* the thread has no user stack, as while it exits */
	SAMPLE_NO_ROW = 4,	  /* its process is counted in the overflow row */
	SAMPLE_IN_REQUEST = 8,	  /* the thread has read a request, and has not replied */
	SAMPLE_CAPTURED_ALL = 16, /* the captured frames reach the outermost */
};

#define STACK_PAGE 4096U
#define MAX_STACK_PAGES 64
#define FOREIGN_STACK_PAGES 16 /* of a stack whose top is not known, such as a goroutine's */

/*
 * A thread that is off its CPU is sampled in two passes. The first says which pages hold its stack,
 * the loader finds out which of those it has touched, and the second copies them. If the loader
 * fills in a recent survey of the same pages, the first pass copies them.
 */
struct stack_survey {
	u64 off_cpu; /* the off_cpu_stretch() at the first pass; 0 before it */
	u64 start;
	u64 end;
	u64 sp;
	u64 touched; /* a bit for each page from `start` */
};

/* In the ring buffer, whole pages of the user stack follow this, and then the captured frames. */
struct stack_sample {
	u64 time;
	struct identity who;
	u64 stack_start; /* the address of the first of those pages */
	/* For a held sample, on the member_clock(). */
	u64 off_since;
	u64 taken_at;
	u32 slot;
	u32 activity;
	u32 flags;
	u32 thread_id; /* as in struct thread; 0 unless the thread has rows of its own */
	u32 process;   /* its slot */
	union runtime_choice runtime;
	u32 captured;
	u32 kernel_frames;
	u64 registers[SAVED_REGISTERS];
	u64 kernel[MAX_KERNEL_FRAMES]; /* innermost first */
};
