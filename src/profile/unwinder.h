/* SPDX-License-Identifier: MIT */
/*
 * Turns the registers and the stack memory of a sample into the names of its functions.
 *
 * perf's events for forks, execs and mappings are applied in time order with the samples, so a
 * stack can be unwound after its process has gone. libdwfl would load each file again for each
 * process; here libdw gives an instruction's rule once, and src/profile/cfi.c keeps it for all
 * processes.
 */
#pragma once

#include "profile/sites.h"
#include "elf/kallsyms.h"
#include "runtimes/runtime.h"

struct raw_stack {
	struct sample_time time;
	int pid;	  /* 0 outside procstat's PID namespace */
	bool kernel_only; /* the thread has no user stack */
	struct registers registers;
	struct stack_copy copy;
	const u64 *kernel; /* innermost first */
	size_t kernel_frames;
	bool was_running;
	bool in_request;	 /* as in struct stack_marks */
	struct runtime *runtime; /* its process's, or NULL */
	const struct captured_frame *captured;
	u32 captured_count;
	bool captured_all;
};

struct unwinder {
	struct stack_table *table;
	struct reader *reader;
	struct spaces spaces;
	struct images images;
	struct map sites;
	struct kallsyms kallsyms;
	struct map kernel_names; /* the table's, by address */
	size_t perf_map_bytes;
	struct stack *scratch;
	struct frames *frames; /* the user frames of the latest stack */
	bool met_runtime;      /* one of those is in a runtime's file */
};

/* Returns 0 or -ENOMEM; release it either way. */
int unwinder_init(struct unwinder *unwinder, struct stack_table *table, struct reader *reader);

/* Sets @number to that of the stack in the table, or to NO_STACK. Returns 0 or -ENOMEM. */
int unwinder_take(struct unwinder *unwinder, const struct raw_stack *raw, u32 *number);

/* Fills `frames` from @count return addresses in @runtime's process. Returns 0 or -ENOMEM. */
int unwinder_name_calls(struct unwinder *unwinder, struct runtime *runtime, struct sample_time time,
			const u64 *calls, u32 count);

/* The stack that `frames` make. It lasts until the next call. */
struct stack *unwinder_stack(struct unwinder *unwinder);

/* Call this when the table's names are no longer valid. */
void unwinder_forget_names(struct unwinder *unwinder);

void unwinder_release(struct unwinder *unwinder);
