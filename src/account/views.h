/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registry of views. Every layer, BPF included, knows a view by its number here. */
#pragma once

#include "account/types.h"

/* In the order that their records and tables come. src/views/NAME.c defines NAME_view. */
#define FOR_EACH_VIEW(DO)                    \
	DO(PROCESS, process)                 \
	DO(CPU, cpu)                         \
	DO(FINDING, finding)                 \
	DO(GROUP, group)                     \
	DO(REQUEST, request)                 \
	DO(PEER, peer)                       \
	DO(BUDGET, budget)                   \
	DO(SLEEP, sleep)                     \
	DO(LIMIT, limit)                     \
	DO(BLOCKED, blocked)                 \
	DO(WAKERS, wakers)                   \
	DO(RUNTIME, runtime)                 \
	DO(PROFILE, profile)                 \
	DO(STALL, stall)                     \
	DO(SPAWN, spawn)                     \
	DO(SYSCALL, syscall)                 \
	DO(PROCESS_SYSCALL, process_syscall) \
	DO(FUNC, func)                       \
	DO(CHAIN, chain)                     \
	DO(SLOW, slow)                       \
	DO(COUNT, count)                     \
	DO(BLAME, blame)                     \
	DO(TREE, tree)                       \
	DO(CALL, call)

#define VIEW_ID(ID, name) VIEW_##ID,
enum view_id {
	FOR_EACH_VIEW(VIEW_ID) VIEWS
};

_Static_assert(VIEWS <= 32, "a set of views is a u32");

BPF_HOST_INLINE u32 view_bit(enum view_id view)
{
	return 1U << view;
}
