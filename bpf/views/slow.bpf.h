/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --slow: sums the budgets of spans, and logs the spans that took too long. */
#pragma once

#include "account/slow.h"
#include "bpf/kernel/spent.bpf.h"

const volatile u64 slow_ns; /* a span that takes this long is slow */
struct slow_limiter slow_limiter = {};

/* The current task has ended a slow span. */
__noinline int slow_send(u32 slot, struct span *span, const struct spent *from,
			 const struct spent *to, const struct span_steps *steps)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	struct core_span_event *sent;

	if (!view_is_on(VIEW_SLOW) || !span || !from || !to || !thread || !process)
		return 0;
	sent = slow_admit(&slow_limiter, span) ? bpf_ringbuf_reserve(&events, sizeof(*sent), 0) :
						 NULL;
	if (!sent) {
		lose(view_loss(VIEW_SLOW));
		return 0;
	}
	sent->event.kind = CORE_SPAN;
	sent->event.time = span->began + span->total_ns;
	span_describe(&sent->logged, span, from, to, steps);
	sent->logged.who = process->who;
	sent->logged.comm = process->comm;
	sent->logged.thread_comm = task_comm(current_task());
	sent->logged.tid = thread->tid;
	culprits_choose(culprits_of(slot, CULPRIT_HOLDER), span->began,
			&sent->logged.culprits[CULPRIT_HOLDER]);
	culprits_choose(culprits_of(slot, CULPRIT_WAKER), span->began,
			&sent->logged.culprits[CULPRIT_WAKER]);
	bpf_ringbuf_submit(sent, 0);
	return 0;
}

/* Adds a span that has ended to the sums. Returns whether it was slow. */
__noinline int slow_add(const struct span *span, const struct spent *from, const struct spent *to)
{
	struct core_span_sums *sums;
	enum span_speed speed;

	if (!view_is_on(VIEW_SLOW) || !span || !from || !to || READ_ONCE(state.closing))
		return 0;
	speed = span_speed_of(span, slow_ns, from, to);
	sums = span_sums_at(span_sums_for(span_sums_key(VIEW_SLOW, span->subject | speed, 0)));
	if (sums)
		span_sums_add(&sums->buffer[open_buffer()], span, speed, from, to);
	return speed == SPEED_SLOW;
}
