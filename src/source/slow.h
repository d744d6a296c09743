/* SPDX-License-Identifier: MIT */
/* --slow in a source: sums the budgets of spans, and logs the spans that took too long. */
#pragma once

#include "source/span_reporter.h"

/* These do the work of spans_take() and spans_log(). */
int slow_take(struct span_reporter *reporter, const struct span_owner *owner, struct span span,
	      const struct spent *from, const struct spent *to, const struct span_steps *steps);
int slow_log(struct span_reporter *reporter, const struct logged_span *logged);
