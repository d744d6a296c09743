/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How the current task's functions, chains and system calls make spans, and the registry of the
 * views that consume them. Below, @thread is the task's entry in `span_threads`.
 */
#pragma once

#include "bpf/kernel/spent.bpf.h"
#include "bpf/views/slow.bpf.h"

/* @from and @to are the counters at the span's ends. @steps and @turn are NULL if it has none. */
static __always_inline void span_end(u32 slot, struct span *span, const struct spent *from,
				     const struct spent *to, const struct span_steps *steps,
				     const struct span_turn *turn)
{
	if (view_is_on(VIEW_SLOW) && slow_add(span, from, to, turn))
		slow_send(slot, span, from, to, steps);
}

/* Ends the span of one call. @from is NULL if the counters at its entry are not known. */
static __always_inline void span_end_call(u32 slot, const struct span_thread *thread,
					  const struct spent *from, u64 subject,
					  struct sample sample, u64 now)
{
	u64 flags = from ? SPAN_HAS_BUDGET : 0;

	from = from ? from : &thread->spent;
	if (unlikely(!slow_ignores(sample.ns, slow_ns, from, &thread->spent)))
		span_end(slot,
			 &(struct span){ subject, now - sample.ns, sample.ns, sample.oncpu_ns,
					 flags },
			 from, &thread->spent, NULL, NULL);
}

BACK_END void span_note_step(const struct stepped_span *stepped, bool first, u64 now)
{
	struct span_thread *thread = span_thread_of((u32)stepped->thread);
	const struct thread_clock *clock = thread ? clock_at((u32)stepped->thread) : NULL;

	if (thread && clock)
		span_mark_step(thread, first, now, clock_read(clock, now));
}

BACK_END void span_end_stepped(const struct stepped_span *stepped)
{
	const struct span_thread *thread = span_thread_of((u32)stepped->thread);
	struct span span;

	if (!thread)
		return;
	span = span_of_steps(stepped, thread->marks);
	span_end((u32)stepped->thread, &span, &thread->marks[MARK_FIRST_STEP].spent,
		 &thread->marks[MARK_LAST_STEP].spent, &stepped->passed, NULL);
}
