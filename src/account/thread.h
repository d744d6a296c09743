/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The thread state machine. Each back end feeds it what the scheduler does to a member's threads,
 * and gets back transitions. Wait time comes from those, and so does every view that follows
 * threads.
 *
 *                wake-up                switch-in
 *    SLEEPING ------------> RUNNABLE --------------> RUNNING
 *        ^                      ^      preemption     |   |
 *        |                      '---------------------'   |
 *        '------------------------------------------------'
 *                              sleep
 *
 * A thread is UNKNOWN until its first event, and again after events have been lost. BPF feeds no
 * wake-ups unless a view needs them, so there a thread can go from SLEEPING straight to RUNNING.
 */
#pragma once

#include "account/types.h"

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_SLEEPING,
	THREAD_RUNNABLE,
	THREAD_RUNNING,
};

enum sched_kind {
	ON_WAKEUP,
	ON_MIGRATION,
	ON_SWITCH_IN,
	ON_PREEMPTION, /* a switch-out while the thread is still runnable */
	ON_SLEEP,      /* any other switch-out */
	ON_CHECKPOINT, /* no change of state: the caller wants the wait so far */
	ON_LOSS,       /* events of this thread may have been missed */
};

struct sched_event {
	enum sched_kind kind;
	u32 cpu; /* the CPU that the thread is on, or is queued for, afterwards */
	u64 time;
	u64 counted_since; /* the thread's time before this is not counted */
	/*
	 * A back end that can read the kernel's sched_info passes it here, and the wait is then
	 * right even if wake-ups are not fed. Without it, a wait is the time between the events.
	 */
	bool has_sched_info;
	u64 run_delay; /* the total length of the waits that the kernel has finished counting */
	u64 open_wait; /* the length so far of the current wait, which run_delay lacks */
};

/* All zeros is a thread of which nothing is known. */
struct thread_sched {
	/* How much wait has been handed out: a total from sched_info, or without that a time. */
	u64 wait_cursor;
	u64 counted_since; /* with sched_info: the membership period that the cursor belongs to */
	u32 state;	   /* enum thread_state */
	u32 cpu;
};

struct transition {
	enum thread_state from;
	enum thread_state to; /* the same as `from` after a checkpoint or a migration */
	u64 time;
	u32 cpu;
	u64 wait_ns;  /* the wait up to `time` that no earlier transition has carried */
	u32 wait_cpu; /* the CPU that the thread waited for */
};

/*
 * In BPF a checkpoint can run on one CPU while the switch-in runs on another. The compare-and-swap
 * gives each nanosecond to only one of them.
 */
BPF_HOST_INLINE u64 take_wait_by_sched_info(struct thread_sched *thread,
					    const struct sched_event *event)
{
	u64 total = event->run_delay + event->open_wait;

	/* For a new member, count only the part of the open wait since it joined. */
	if (__builtin_expect(thread->counted_since != event->counted_since, 0)) {
		thread->wait_cursor = total - min_u64(event->open_wait,
						      sat_sub(event->time, event->counted_since));
		thread->counted_since = event->counted_since;
	}
	for (int attempt = 0; attempt < 2; attempt++) {
		u64 cursor = *(volatile u64 *)&thread->wait_cursor;

		if (total <= cursor)
			break;
		if (__sync_val_compare_and_swap(&thread->wait_cursor, cursor, total) == cursor)
			return total - cursor;
	}
	return 0;
}

/* Returns the wait that has not been handed out yet, and moves the cursor past it. */
BPF_HOST_INLINE u64 take_wait(struct thread_sched *thread, const struct sched_event *event)
{
	u64 from;

	if (event->has_sched_info)
		return take_wait_by_sched_info(thread, event);
	if (thread->state != THREAD_RUNNABLE)
		return 0;
	from = max_u64(thread->wait_cursor, event->counted_since);
	thread->wait_cursor = max_u64(thread->wait_cursor, event->time);
	return sat_sub(event->time, from);
}

/* Nothing before a wake-up is a wait, even if sched_info says so: see bpf/kernel/wakeups.bpf.h. */
BPF_HOST_INLINE void start_wait(struct thread_sched *thread, const struct sched_event *event)
{
	thread->wait_cursor =
		event->has_sched_info ? event->run_delay + event->open_wait : event->time;
	thread->counted_since = event->counted_since;
}

/* Applies @event. Returns true and fills @out, or returns false if the event changes nothing. */
BPF_HOST_INLINE bool thread_advance(struct thread_sched *thread, const struct sched_event *event,
				    struct transition *out)
{
	*out = (struct transition){ .from = thread->state,
				    .time = event->time,
				    .cpu = event->cpu,
				    .wait_cpu = event->cpu };
	switch (event->kind) {
	case ON_WAKEUP:
		/* A thread can be woken before it has slept, or while it is still queued. */
		if (out->from == THREAD_RUNNING || out->from == THREAD_RUNNABLE)
			return false;
		start_wait(thread, event);
		out->to = THREAD_RUNNABLE;
		break;
	case ON_MIGRATION:
		out->wait_ns = take_wait(thread, event);
		out->wait_cpu = thread->cpu;
		out->to = out->from;
		break;
	case ON_SWITCH_IN:
		out->wait_ns = take_wait(thread, event);
		out->to = THREAD_RUNNING;
		break;
	case ON_PREEMPTION:
		/* sched_info stands still while a thread runs, so the cursor is right. */
		if (!event->has_sched_info)
			start_wait(thread, event);
		out->to = THREAD_RUNNABLE;
		break;
	case ON_SLEEP:
		out->to = THREAD_SLEEPING;
		break;
	case ON_CHECKPOINT:
		/* A checkpoint can race with other events, so it writes only the cursor. */
		out->wait_ns = take_wait(thread, event);
		out->to = out->from;
		return true;
	case ON_LOSS:
		out->to = THREAD_UNKNOWN;
		break;
	}
	thread->state = out->to;
	thread->cpu = event->cpu;
	return true;
}
