/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --slow: sums the budgets of spans, and logs the spans that took too long. */
#pragma once

#include "account/slow.h"
#include "bpf/kernel/spent.bpf.h"

const volatile u64 slow_ns; /* a span that takes this long is slow */
struct slow_limiter slow_limiters[FAMILIES] = {};

static __always_inline struct slow_limiter *slow_limiter_of(const struct span *span)
{
	enum span_family family = config.turn_spans ? span_family_of(span->subject) : FAMILY_CODE;

	return &slow_limiters[family];
}

/* The current task has ended a slow span. */
__noinline int slow_send(u32 slot, struct span *span, const struct spent *from,
			 const struct spent *to, const struct span_steps *steps)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	const struct turn_thread *turns = turn_thread_of(slot);
	struct core_span_event *sent;
	u64 since;

	if (!view_is_on(VIEW_SLOW) || !span || !from || !to || !thread || !process)
		return 0;
	sent = slow_admit(slow_limiter_of(span), span) ?
		       bpf_ringbuf_reserve(&events, sizeof(*sent), 0) :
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
	since = span->began;
	if (turns && subject_is_turn(span->subject)) {
		sent->logged.turn = turns->turn;
		since += turns->turn.queued_ns;
	}
	if (turns && thread->serving && turns->marks[SIDE_SERVER].socket == thread->serving &&
	    turns->marks[SIDE_SERVER].taken <= span->began)
		sent->logged.span.flags |= SPAN_IN_REQUEST;
	culprits_choose(culprits_of(slot, CULPRIT_HOLDER), since,
			&sent->logged.culprits[CULPRIT_HOLDER]);
	culprits_choose(culprits_of(slot, CULPRIT_WAKER), since,
			&sent->logged.culprits[CULPRIT_WAKER]);
	bpf_ringbuf_submit(sent, 0);
	return 0;
}

/* Adds a span that has ended to the sums. Returns whether it was slow. */
__noinline int slow_add(const struct span *span, const struct spent *from, const struct spent *to,
			const struct span_turn *turn)
{
	struct core_span_sums *sums;
	enum span_speed speed;

	if (!view_is_on(VIEW_SLOW) || !span || !from || !to || READ_ONCE(state.closing))
		return 0;
	speed = span_speed_of(span, slow_ns, from, to);
	sums = span_sums_at(span_sums_for(span_sums_key(VIEW_SLOW, span->subject | speed, 0)));
	if (sums)
		span_sums_add(&sums->buffer[open_buffer()], span, speed, from, to);
	if (config.turn_spans && sums && turn)
		span_sums_add_turn(&sums->buffer[open_buffer()], span, turn);
	return speed == SPEED_SLOW;
}
