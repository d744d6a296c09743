/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the probes' programs and the loader share. */
#pragma once

#include "account/cpu.h"

/* The key of a call stack that is not a thread's own, or of a frame or a mark on any stack. */
struct stack_key {
	u64 process;
	u64 stack;
	u64 depth; /* 0 for the stack itself */
};

/*
 * An fentry or fexit program is bound to one kernel function when it is loaded. The object has this
 * many of each, and any further functions get kprobes.
 */
#define FENTRY_PAIRS 16

#define PROBED_SYSCALLS 512

/* What the programs need of a struct probe. */
struct planned_probe {
	u64 cookie;
	u64 next;
};

/*
 * A uprobe or a kprobe is attached with a tag: the probe's index in the plan, and in the high half
 * its attachment, which is one of these.
 */
enum attachment {
	ATTACHED_FOR_ALL,	   /* in the kernel, in procstat, or with --probe-all */
	ATTACHED_WIDE,		   /* file-wide, until an outsider runs the file */
	ATTACHED_TO_CLEAR,	   /* only to be detached; see bpf/host/confine.c */
	FIRST_CONFINED_ATTACHMENT, /* from here on, each is confined to one process */
};

#define ATTACHMENT_SHIFT 32

struct coverage_state {
	u32 outsider_seen; /* a file-wide probe has fired in a non-member */
	u32 narrowing;	   /* a probe can be attached both file-wide and to a member */
};

enum coverage_news {
	NEWS_MEMBERSHIP,      /* the process may have joined or left the target, or exited */
	NEWS_THREAD_EXITED,   /* its main thread has exited, or another after that one */
	NEWS_THREAD_EXECED,   /* a thread other than its main one has made an exec */
	NEWS_OUTSIDER_FORKED, /* it has forked a non-member */
	NEWS_OUTSIDER_SEEN,   /* only wakes the loader */
};

/* What bpf/kernel/coverage.bpf.h tells the loader about a process in the table. */
struct coverage_event {
	u64 time;
	struct identity who;
	struct window window; /* closed if the process has exited */
	u32 slot;
	u32 tid;
	u64 news;
};
