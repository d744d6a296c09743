/* SPDX-License-Identifier: MIT */
/* How a source hands over spans: as they end, or if they are still open when the run ends. */
#pragma once

#include "account/frames.h"
#include "account/syscall.h"
#include "source/span_reporter.h"

/*
 * These return 0 or -ENOMEM. @from and @to are the counters at a span's ends, and @from is NULL if
 * it is not known. @steps is NULL unless the span has steps.
 */

/* Takes any span, from a source that does no part of this work in the kernel. */
int spans_take(struct span_reporter *reporter, const struct span_owner *owner, struct span span,
	       const struct spent *from, const struct spent *to, const struct span_steps *steps);

/* Logs a span that the limiter in the kernel has admitted. */
int spans_log(struct span_reporter *reporter, const struct logged_span *logged);

/* The rest take what is open at the last boundary, which is at @time. */
int spans_take_open_frame(struct span_reporter *reporter, const struct span_owner *owner,
			  const struct frame *frame, const struct spent *from, u64 time);
int spans_take_open_stepped(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct stepped_span *stepped, u64 time);
int spans_take_open_syscall(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct call_state *call, u64 time);
