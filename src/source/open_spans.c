// SPDX-License-Identifier: MIT
#include "source/open_spans.h"

#include <string.h>

#include "account/chain.h"

static int tally_length(const struct span_reporter *reporter, u64 subject, u64 ns)
{
	struct distribution *lengths = ledger_latencies(reporter->results->ledger, subject);

	return lengths ? distribution_add(lengths, (struct sample){ ns },
					  (struct linear_scale){ 0 }) :
			 -ENOMEM;
}

/* @clock_ns and @from are the thread's clock and counters at @began. */
static int take_unfinished(struct span_reporter *reporter, const struct span_owner *owner,
			   u64 subject, u64 began, u64 clock_ns, const struct spent *from,
			   const struct span_steps *steps, u64 time)
{
	struct span span = { subject, began, time - began,
			     min_u64(sat_sub(owner->clock_ns, clock_ns), time - began),
			     SPAN_UNFINISHED };
	struct spent to = { 0 };

	if (!(reporter->config->needs & NEEDS_SPANS))
		return 0;
	if (owner->spans) {
		to = owner->spans->spent;
		spent_add_sleep(&to, (u32)owner->spans->open_sleep_kind,
				owner->spans->open_sleep_ns);
	}
	return spans_take(reporter, owner, span, owner->spans ? from : NULL, &to, steps);
}

int spans_take_open_frame(struct span_reporter *reporter, const struct span_owner *owner,
			  const struct frame *frame, const struct spent *from, u64 time)
{
	if (frame->step_only || frame->entered >= time || frame->entered < reporter->started ||
	    !config_times_functions(reporter->config))
		return 0;
	if (tally_length(reporter, open_calls_subject(frame->function), time - frame->entered))
		return -ENOMEM;
	return take_unfinished(reporter, owner, function_subject(frame->function), frame->entered,
			       frame->clock_ns, from, NULL, time);
}

int spans_take_open_stepped(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct stepped_span *stepped, u64 time)
{
	const struct mark *marks = owner->spans ? owner->spans->marks : NULL;
	u64 began = stepped->passed.times[0];

	if (!stepped->passed.count || began >= time)
		return 0;
	if (tally_length(reporter, stepped->abandoned ? ABANDONED_CHAINS : OPEN_CHAINS,
			 stepped->abandoned ? stepped_span_length(stepped) : time - began))
		return -ENOMEM;
	if (!marks)
		return 0;
	if (stepped->abandoned)
		return spans_take(reporter, owner, span_of_steps(stepped, marks),
				  &marks[MARK_FIRST_STEP].spent, &marks[MARK_LAST_STEP].spent,
				  &stepped->passed);
	return take_unfinished(reporter, owner, stage_subject(STAGE_TOTAL), began,
			       marks[MARK_FIRST_STEP].clock_ns, &marks[MARK_FIRST_STEP].spent,
			       &stepped->passed, time);
}

int spans_take_open_syscall(struct span_reporter *reporter, const struct span_owner *owner,
			    const struct call_state *call, u64 time)
{
	if (!config_has_syscall_spans(reporter->config) || !owner->spans ||
	    call->phase != PHASE_INSIDE || call->entered >= time)
		return 0;
	return take_unfinished(reporter, owner, call_subject(call, 0), call->entered,
			       call->clock_ns, &owner->spans->marks[MARK_CALL].spent, NULL, time);
}

int spans_take_open_turn(struct span_reporter *reporter, const struct span_owner *owner,
			 u64 subject, const struct turns *turns, const struct turn_mark *mark,
			 const struct span_peer *peers, u64 time)
{
	struct span_turn turn = { turns->taken - turns->began };
	struct span_owner with_turn = *owner;

	/* A log or a stream of metrics gets no answers, and nothing waits for one. */
	if (!turns->began || turns->taken >= time ||
	    !(turn_is_expected(turns) || turns->flags & TURN_AWAITED))
		return 0;
	if (!(turns->flags & TURN_DATAGRAMS))
		turn.upload_ns = sat_sub(min_u64(turns->latest, time), turns->taken);
	if (peers)
		memcpy(turn.peers, peers, sizeof(turn.peers));
	with_turn.turn = &turn;
	return take_unfinished(reporter, &with_turn, subject, turns->began,
			       mark ? mark->clock_ns : owner->clock_ns, mark ? &mark->spent : NULL,
			       NULL, time);
}
