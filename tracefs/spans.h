/* SPDX-License-Identifier: MIT */
/* Each member's counters for its spans, by the rules of account/span.h. */
#pragma once

#include "source/open_spans.h"
#include "tracefs/tracker.h"

/* NULL unless a view needs spans. The functions below then do nothing. */
static inline struct task_spans *spans_of(const struct tracker *tracker, struct task *task)
{
	return task && tracker->config->needs & NEEDS_SPANS ? task->spans : NULL;
}

void spans_on_transition(const struct tracker *tracker, struct task *task,
			 const struct transition *transition);
void spans_add_interrupts(const struct tracker *tracker, struct task *task, u64 ns);
void spans_add_culprit(const struct tracker *tracker, struct task *task, enum culprit_role role,
		       const struct culprit *culprit);

struct span_owner span_owner_of(const struct tracker *tracker, struct task *task, u64 time);

/* Ends the span of one call at @time, as spans_take() does. The task must have counters. */
int spans_end_call(struct tracker *tracker, struct task *task, const struct spent *from,
		   u64 subject, struct sample sample, u64 time);
