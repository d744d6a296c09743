/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells a wait for a runtime's own lock from idleness, by the hint that the loader has left. */
#pragma once

#include "bpf/kernel/tables.bpf.h"

#define LOOKS_ALIKE 8 /* the registers do not tell this sleep from one of another kind */
_Static_assert(RUNTIME_LOCKS <= LOOKS_ALIKE, "the two share a word");

struct runtime_layout runtime_layouts[RUNTIME_LAYOUTS] = {};

static __always_inline const struct runtime_layout *layout_of(const struct core_process *process)
{
	return &runtime_layouts[masked_index(process->runtime.choice.layout, RUNTIME_LAYOUTS)];
}

/* The process runs a new program, or is a new one. @parent may be NULL. */
static __always_inline void runtime_begin(struct core_process *process,
					  const struct core_process *parent)
{
	union runtime_choice choice = { .epoch = process->runtime.choice.epoch + 1 };

	if (parent) {
		choice.layout = READ_ONCE(parent->runtime.choice.layout);
		process->runtime.address = READ_ONCE(parent->runtime.address);
	}
	process->runtime.sleeps = process->runtime.wait = 0;
	WRITE_ONCE(process->runtime.choice.word, choice.word);
}

static __always_inline void call_loader(u64 *flag)
{
	if (!READ_ONCE(*flag) && !__sync_lock_test_and_set(flag, 1))
		wake_loader(CORE_RUNTIME_WANTED);
}

static __always_inline void count_unexplained_sleep(struct runtime_hint *hint)
{
	u32 sleeps = hint->sleeps + 1;

	if (sleeps > LAST_LOOK_SLEEPS)
		return;
	hint->sleeps = sleeps;
	if (sleeps >= FIRST_LOOK_SLEEPS && !(sleeps & (sleeps - 1)))
		call_loader(&state.runtime_unknown);
}

/* Another task's memory cannot be read here, so the loader reads that of a sleep that began unseen.
 */
static __always_inline u32 backend_lock(struct runtime_hint *hint, bool is_current)
{
	const void *word = NULL;
	u32 wait_event_info = 0;

	if (is_current && !config.locked_down) {
		bpf_probe_read_user(&word, sizeof(word), (const void *)hint->address);
		bpf_probe_read_user(&wait_event_info, sizeof(wait_event_info), word);
	}
	if (is_current)
		hint->wait = 1 + postgres_lock_of(wait_event_info);
	if (hint->wait == 1 + RUNTIME_LOCK_HEAVYWEIGHT)
		call_loader(&state.backend_waits);
	return (u32)sat_sub(hint->wait, 1) % LOOKS_ALIKE;
}

/*
 * Returns the enum runtime_lock that @thread is going to sleep for, perhaps with LOOKS_ALIKE.
 * @futex is the address that it waits on, or 0.
 */
__noinline int runtime_lock_of(const struct core_thread *thread, u64 futex)
{
	struct core_process *process = process_of(thread);
	const struct runtime_layout *layout;

	if (!thread || !process || !config.runtimes)
		return NO_RUNTIME_LOCK;
	layout = layout_of(process);
	switch (layout->label.kind) {
	case RUNTIME_NONE:
		count_unexplained_sleep(&process->runtime);
		return NO_RUNTIME_LOCK;
	case RUNTIME_PYTHON:
		return futex - process->runtime.address < layout->state_size ? RUNTIME_LOCK_GIL :
									       NO_RUNTIME_LOCK;
	case RUNTIME_POSTGRES:
		return (int)(LOOKS_ALIKE |
			     backend_lock(&process->runtime,
					  thread->global_tid == (u32)current_task()->pid));
	default:
		return NO_RUNTIME_LOCK;
	}
}

/* Whether the loader has found that a sleep which was taken for idle is for a lock. */
static __always_inline bool runtime_disputes_idleness(const struct core_thread *thread)
{
	const struct core_process *process = process_of(thread);

	return process && process->runtime.wait > 1 + NO_RUNTIME_LOCK &&
	       thread->sleep.kind & KIND_IDLE;
}
