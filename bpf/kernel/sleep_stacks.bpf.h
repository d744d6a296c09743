/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel stacks of blocked sleeps. A hook only gives each stack a number. The loader names the
 * frames of a new one, and writes back what they show; see bpf/host/sleep_stacks.h.
 *
 * Unwinding takes about a microsecond, so each CPU does it only a few times in a millisecond. A
 * further sleep is taken to be in the same stack as the CPU's latest sleep of its kind.
 */
#pragma once

#include "account/sleep.h"
#include "bpf/kernel/kernel.bpf.h"
#include "bpf/kernel/slots.bpf.h"

#define UNWINDS_PER_PERIOD 8
#define UNWIND_PERIOD_SHIFT 20
#define RECALLED_STACKS 64

MAPPED_ARRAY(sleep_stacks, struct core_sleep_stack)

struct stack_naming stack_naming = {};

/* A switch can interrupt a boundary's visit, so each has its own struct stack_taker on each CPU. */
enum taking_hook {
	TAKEN_AT_SWITCH,
	TAKEN_AT_BOUNDARY, /* which always unwinds */
	TAKING_HOOKS,
};

struct stack_taker {
	u64 frames[SLEEP_FRAMES];
	u32 period;
	u32 unwinds; /* in that period */
	struct recalled_stack {
		u32 cue;
		u32 number;
	} recalled[RECALLED_STACKS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, TAKING_HOOKS);
	__type(key, u32);
	__type(value, struct stack_taker);
} stack_takers SEC(".maps");

static __always_inline struct stack_taker *stack_taker_of(u32 hook)
{
	return bpf_map_lookup_elem(&stack_takers, &hook);
}

/* What is known of a sleep without its stack. */
static __always_inline u32 stack_cue(u32 kind, u32 flags)
{
	return kind << 8 | flags;
}

static __always_inline struct recalled_stack *recalled_for(struct stack_taker *taker, u32 cue)
{
	return &taker->recalled[masked_index(hash_below(cue, RECALLED_STACKS), RECALLED_STACKS)];
}

/*
 * Returns false if the stack should be unwound. Otherwise sets *@number, which is 0 if no stack is
 * recalled. An interruptible sleep of one kind is nearly always in one place.
 */
static __always_inline bool recall_stack(u32 hook, u32 cue, u32 *number)
{
	struct stack_taker *taker = hook == TAKEN_AT_SWITCH ? stack_taker_of(hook) : NULL;
	const struct recalled_stack *recalled;
	u32 period;

	if (!taker)
		return false;
	period = task_sched_clock(current_task()) >> UNWIND_PERIOD_SHIFT;
	if (period != taker->period) {
		taker->period = period;
		taker->unwinds = 0;
		return false;
	}
	recalled = recalled_for(taker, cue);
	*number = recalled->cue == cue ? recalled->number : 0;
	return taker->unwinds >= UNWINDS_PER_PERIOD || (*number && !(cue & FACT_UNINTERRUPTIBLE));
}

/* Returns the number of the stack that has just been unwound, which has @size bytes; or 0. */
__noinline int number_stack(struct stack_taker *taker, u32 cue, long size)
{
	u64 key = cue & FACT_UNINTERRUPTIBLE;
	struct core_sleep_stack *stack;
	int slot;

	if (!taker || size <= 0)
		return 0;
	taker->unwinds++;
	for (int i = 0; i < SLEEP_FRAMES; i++) /* the helper has zeroed those past the end */
		key = (key ^ key >> 29 ^ taker->frames[i]) * 0x9e3779b97f4a7c15ULL;
	slot = slot_find_or_add(TABLE_SLEEP_STACKS, key >> 3 | 1);
	if (slot < 0) {
		lose(view_loss(VIEW_SLEEP));
		return 0;
	}
	stack = slot >= SLOT_ADDED ? sleep_stacks_at(slot - SLOT_ADDED) : NULL;
	if (stack) {
		__builtin_memcpy(stack->frames, taker->frames, sizeof(stack->frames));
		stack->uninterruptible = cue & FACT_UNINTERRUPTIBLE;
		__sync_lock_test_and_set(&stack->depth, (u64)size / sizeof(u64));
		count(&state.stack_added);
		wake_loader(CORE_STACK_ADDED);
	}
	*recalled_for(taker, cue) = (struct recalled_stack){ cue, (u32)slot % SLOT_ADDED + 1 };
	return (int)((u32)slot % SLOT_ADDED) + 1;
}

/* The kernel names the frames itself, which saves reading all of /proc/kallsyms. */
SEC("raw_tp")
int name_sleep_stack(const void *unused)
{
	static const char format[] = "%ps";
	const struct core_sleep_stack *stack = sleep_stacks_at(stack_naming.slot);

	for (int i = 0; stack && i < SLEEP_FRAMES; i++) {
		/* A call can be its function's last instruction, so it returns past the end. */
		u64 address = stack->frames[i] - 1;

		bpf_snprintf(stack_naming.names[i], sizeof(stack_naming.names[i]), format, &address,
			     sizeof(address));
	}
	return 0;
}
