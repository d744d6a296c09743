/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Defines the functions that the core calls where no program of a view's own could run. They are
 * declared in bpf/kernel/tasks.bpf.h, so the core includes no view. view_is_on() is a constant when
 * a program is loaded, so the verifier removes the branch of a view that is off.
 */
#pragma once

#include "bpf/views/blame.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/group.bpf.h"
#include "bpf/views/profile.bpf.h"
#include "bpf/views/syscall.bpf.h"
#include "bpf/views/wakers.bpf.h"

__noinline int views_on_new_thread(u32 slot)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_new_thread(slot);
	if (view_is_on(VIEW_CHAIN))
		chain_on_new_thread(slot);
	if (view_is_on(VIEW_BLAME))
		blame_on_new_thread(slot);
	if (view_is_on(VIEW_GROUP))
		group_on_new_thread(slot);
	if (view_is_on(VIEW_WAKERS))
		wakers_on_new_thread(slot);
	if (view_is_on(VIEW_PROFILE))
		profile_on_new_thread(slot);
	return 0;
}

__noinline int views_on_joining_exec(u32 slot, u64 now)
{
	if (view_is_on(VIEW_SYSCALL))
		syscall_on_joining_exec(slot, now);
	return 0;
}

__noinline int views_on_span_sleep(u32 slot, u32 kind, u64 ns)
{
	if (view_is_on(VIEW_WAKERS))
		wakers_on_span_sleep(slot, kind, ns);
	return 0;
}
