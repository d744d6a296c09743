/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keeps the rhythms of account/stall.h, and tells the loader of a gap in one. While a thread sleeps
 * idly or for a peer, its stretch has the kind KIND_IDLE. Coming back for work costs a thread one
 * comparison: only a gap of LONG_GAP_NS goes on to the rules, and only a stall reaches the loader.
 */
#pragma once

#include "bpf/kernel/budget.bpf.h"
#include "bpf/kernel/runtimes.bpf.h"

/* When a whole process stalls, each of its threads sees that. The loader needs only the first few.
 */
#define SIGHTINGS_PER_S 64

/* Fills in what is known of the current thread. The caller adds the rest, and submits the event. */
static __always_inline struct core_stall_event *
sighting_begin(u32 slot, const struct core_thread *thread, u64 now, u64 gap_ns)
{
	const struct core_process *process = process_of(thread);
	struct usage usage = usage_of(current_task());
	struct core_stall_event *event;

	if (!process || now - gap_ns < process->window.since)
		return NULL;
	if (state.sighting_second != now >> 30) {
		state.sighting_second = now >> 30;
		state.sightings = 0;
	}
	if (state.sightings++ >= SIGHTINGS_PER_S)
		return NULL;
	event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	if (!event) {
		lose(LOSS_EVENTS);
		return NULL;
	}
	__builtin_memset(&event->sighting, 0, sizeof(event->sighting));
	event->event.kind = CORE_STALL;
	event->event.time = now;
	event->event.who = process->who;
	event->event.comm = process->comm;
	event->sighting.total_ns = gap_ns;
	event->sighting.slot = slot;
	event->sighting.tid = thread->tid;
	event->sighting.thread_comm = task_comm(current_task());
	event->sighting.in_kernel =
		usage.system - thread->usage.system > usage.user - thread->usage.user;
	return event;
}

static __always_inline bool is_event_loop(const struct core_thread *thread)
{
	const struct core_process *process = thread->rhythm.has_served ? process_of(thread) : NULL;

	return process && layout_of(process)->label.kind == RUNTIME_NODE;
}

/* An event loop asks for work only by polling. It also parks, or naps, for its collector. */
static __always_inline bool sleep_awaits_work(const struct core_thread *thread, u32 kind)
{
	return kind & KIND_FLAGS && (kind_reason(kind) == SLEEP_POLL || !is_event_loop(thread));
}

__noinline int stretch_take_gap(u32 slot, u64 now)
{
	struct core_thread *thread = threads_at(slot);
	struct core_stall_event *event;

	if (!thread ||
	    !rhythm_take_gap(&thread->rhythm, now - thread->rhythm.last, is_event_loop(thread)))
		return 0;
	event = sighting_begin(slot, thread, now, now - thread->rhythm.last);
	if (!event)
		return 0;
	event->sighting.kind = STALL_THREAD;
	event->sighting.usual_ns = rhythm_usual_ns(&thread->rhythm);
	event->sighting.stretch = thread->stretch;
	event->sighting.between_requests = thread->rhythm.has_served & !thread->serving;
	bpf_ringbuf_submit(event, 0);
	return 0;
}

/* The current thread has come back for work. */
static __always_inline void stretch_end(u32 slot, struct core_thread *thread, u64 now,
					u32 next_kind)
{
	if (unlikely((s64)(now - thread->rhythm.last) >= (s64)LONG_GAP_NS) && thread->rhythm.first)
		stretch_take_gap(slot, now);
	thread->stretch = (struct stretch){ .kind = next_kind };
	thread->rhythm.beats++;
}

/* Call this once the thread's sleep and its wait have ended. An idle sleep can prove to be blocked.
 */
__noinline int stretch_on_switch_in(struct core_thread *thread, u64 now)
{
	bool awaited_work;
	u64 blocked_ns;

	if (!thread)
		return 0;
	awaited_work = sleep_awaits_work(thread, thread->ended_kind);
	blocked_ns = awaited_work ? 0 : thread->ended_sleep_ns;
	if (awaited_work || thread->stretch.kind == KIND_IDLE || !thread->rhythm.first) {
		thread->rhythm.last = now - thread->ended_wait_ns - blocked_ns;
		thread->rhythm.first = thread->rhythm.first ?: thread->rhythm.last;
		thread->stretch.kind = 0;
	}
	thread->stretch.wait_ns += thread->ended_wait_ns;
	if (blocked_ns)
		stretch_add_sleep(&thread->stretch,
				  thread->ended_kind |
					  thread->sleep.last_kind >> KIND_BITS << KIND_BITS,
				  blocked_ns);
	return 0;
}

/* The current thread has sent or received, so it has not stalled even if it never sleeps. */
__noinline int stretch_on_traffic(u32 slot, struct core_thread *thread, u64 now)
{
	if (!thread || likely((s64)(now - thread->rhythm.last) < 1 << BEAT_SHIFT) ||
	    thread->stretch.kind == KIND_IDLE)
		return 0;
	stretch_end(slot, thread, now, 0);
	thread->rhythm.last = now;
	return 0;
}
