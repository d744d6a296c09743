/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF programs send to the loader. */
#pragma once

#include "account/stall.h"
#include "bpf/abi/tables.h"

enum core_event_kind {
	CORE_SPAWN,
	CORE_EXEC,
	CORE_EXIT,
	CORE_SPAN,
	CORE_STALL,
	CORE_CGROUP_PATH,   /* see bpf/views/group_abi.h */
	CORE_SLOT_ENDED,    /* only `thread`, and the slot as `value`, are set */
	CORE_SLEEPER_MOVED, /* this and those after it only wake the loader */
	CORE_CGROUP_MADE,   /* a new cgroup may be the target, but the hook cannot tell */
	CORE_MEMBER_SLEPT,  /* a view's poll, which was dozing, is needed again */
	CORE_ENDPOINT_ADDED,
	CORE_SCAN_WANTED,
	CORE_PEER_DEMANDED,
	CORE_STACK_ADDED,
	CORE_RUNTIME_WANTED,
};

/* An exec's path and then its arguments follow this, each with its terminator. */
struct core_event {
	u64 time;
	struct identity who;
	struct identity child; /* for a new thread, only the pid is set */
	union comm comm;
	s32 value; /* errno, wait status or slot */
	u16 path_size;
	u16 args_size;
	u8 kind;
	u8 call;
	u8 thread;
	u8 child_member;
	u8 mention;
	u8 name; /* 1 + the index of a name that the arguments contain, or 0 */
	u8 truncated;
	u8 anonymous;
};

/* Of this event, only the kind and the time are set. */
struct core_span_event {
	struct core_event event;
	struct logged_span logged;
};

/* Of this event, only the kind, the time and the process are set. */
struct core_stall_event {
	struct core_event event;
	struct stall_sighting sighting;
};

/* What list_sleepers() writes. The fields are those of struct sleeper. */
struct core_sleeper {
	struct identity who;
	union comm comm;
	struct core_object object;
	u64 for_ns;
	u64 call;
	u64 call_ns;
	u64 link; /* see struct futex_waiter */
	u64 slot;
	u32 kind;
	u32 tid;
};
