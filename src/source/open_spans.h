/* SPDX-License-Identifier: MIT */
/* Takes the spans that are still open at the last boundary, which is at @time. */
#pragma once

#include "account/frames.h"
#include "account/syscall.h"
#include "account/turn_span.h"
#include "source/spans.h"

/* These return 0 or -ENOMEM. @from is as for spans_take(). */
int spans_take_open_frame(struct span_reporter *reporter, const struct span_owner *owner,
			  const struct frame *frame, const struct spent *from, u64 time);
int spans_take_open_stepped(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct stepped_span *stepped, u64 time);
int spans_take_open_syscall(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct call_state *call, u64 time);

/* @mark is NULL unless @owner is the thread that has had the turn to itself. @peers can be NULL. */
int spans_take_open_turn(struct span_reporter *reporter, const struct span_owner *owner,
			 u64 subject, const struct turns *turns, const struct turn_mark *mark,
			 const struct span_peer *peers, u64 time);
