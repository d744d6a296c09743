/* SPDX-License-Identifier: MIT */
/* Turns the registers and the stack memory of a sample into the names of its functions. */
#pragma once

#include "profile/sites.h"
#include "elf/kallsyms.h"

struct raw_stack {
	struct sample_time time;
	int pid;	  /* 0 outside procstat's PID namespace */
	bool kernel_only; /* the thread has no user stack */
	struct registers registers;
	struct stack_copy copy;
	const u64 *kernel; /* innermost first */
	size_t kernel_frames;
};

struct unwinder {
	struct stack_table *table;
	struct reader reader;
	struct spaces spaces;
	struct images images;
	struct map sites;
	struct kallsyms kallsyms;
	struct map kernel_names; /* the table's, by address */
	size_t perf_map_bytes;
	struct stack *scratch;
};

/* @proc is an open /proc. Returns 0 or -ENOMEM; release it either way. */
int unwinder_init(struct unwinder *unwinder, struct stack_table *table, int proc);

/* Sets @number to that of the stack in the table, or to NO_STACK. Returns 0 or -ENOMEM. */
int unwinder_take(struct unwinder *unwinder, const struct raw_stack *raw, u32 *number);

/* Call this when the table's names are no longer valid. */
void unwinder_forget_names(struct unwinder *unwinder);

void unwinder_release(struct unwinder *unwinder);
