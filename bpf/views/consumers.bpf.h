/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The registry of what the views do inside the core's hooks. A view's NAME.bpf.h has its state and
 * these consumers, and NAME_hooks.bpf.h has any programs of its own. view_is_on() is a constant
 * when a program is loaded, so the verifier removes the branch of a view that is off.
 */
#pragma once

#include "bpf/views/blame.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/count.bpf.h"
#include "bpf/views/syscall.bpf.h"

/* Below, @slot is a thread's slot. */

/* The slot has been given to another thread. */
static __always_inline void views_on_new_thread(u32 slot)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_new_thread(slot);
	if (view_is_on(VIEW_CHAIN))
		chain_on_new_thread(slot);
	if (view_is_on(VIEW_BLAME))
		blame_on_new_thread(slot);
}

static __always_inline void views_on_transition(u32 slot, const struct transition *transition)
{
	if (view_is_on(VIEW_BLAME))
		blame_on_transition(slot, transition);
}

/* @ns of a transition's wait has been added to one buffer of a cell. */
static __always_inline void views_on_wait(u32 slot, u64 buffer, u64 ns)
{
	if (view_is_on(VIEW_BLAME))
		blame_on_wait(slot, buffer, ns);
}

/* The current task is in an exec that has just made its process a member. */
static __always_inline void views_on_joining_exec(u32 slot, u64 now)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_joining_exec(slot, now);
}

/* The current task has hit a point probe. */
static __always_inline void views_on_point(u32 slot, u64 cookie, u64 now)
{
	if (view_is_on(VIEW_CHAIN))
		chain_on_point(slot, cookie, now);
	if (view_is_on(VIEW_COUNT))
		count_on_point(slot, cookie);
}
