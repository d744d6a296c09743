// SPDX-License-Identifier: MIT
/* --slow in a source: sums the budgets of spans, and logs the spans that took too long. */
#include "source/spans.h"

static void count_unlogged(const struct span_reporter *reporter, u64 spans)
{
	__atomic_fetch_add(&reporter->lost[view_loss(VIEW_SLOW)], spans, __ATOMIC_RELAXED);
}

/*
 * Keeps a copy of @span in @slowest, which stays sorted, if it is among its family's
 * SLOWEST_KEPT. Returns -ENOMEM, or how many unlogged spans will now never be logged.
 */
static int slowest_offer(struct vec *slowest, const struct kept_span *span)
{
	enum span_family family = span_family_of(span->logged.span.subject);
	struct kept_span *kept, *least = NULL;
	size_t count = 0;
	bool lost = false;

	vec_for_each(kept, slowest) {
		if (span_family_of(kept->logged.span.subject) != family)
			continue;
		least = kept;
		count++;
	}
	if (count < SLOWEST_KEPT) {
		if (vec_push_copy(slowest, span, sizeof(*span)))
			return -ENOMEM;
	} else {
		if (span->logged.span.total_ns <= least->logged.span.total_ns)
			return span->unlogged;
		lost = least->unlogged;
		*least = *span;
	}
	vec_sort_by(slowest, struct kept_span, logged.span.total_ns, vec_descending);
	return lost;
}

int spans_log(struct span_reporter *reporter, const struct logged_span *logged)
{
	struct ledger *ledger = reporter->results->ledger;
	struct kept_span kept = { *logged, .unlogged = logged->span.flags & SPAN_OVER_RATE };
	const struct culprit *waker = &logged->culprits[CULPRIT_WAKER];
	struct event event = { .kind = EVENT_SPAN,
			       .process = process_find_or_add(&ledger->processes, logged->who),
			       .span = &kept };
	int result = waker->ns && reporter->number_object ?
			     reporter->number_object(reporter, waker->object) :
			     0;

	if (!event.process || result < 0)
		return -ENOMEM;
	kept.object = (u32)result;
	kept.proc_id = event.process->id;
	kept.logged.span.began = sat_sub(logged->span.began, reporter->started);
	comm_copy(&kept.logged.comm, logged->comm);
	comm_copy(&kept.logged.thread_comm, logged->thread_comm);
	for (int role = 0; role < CULPRIT_ROLES; role++) {
		struct culprit *culprit = &kept.logged.culprits[role];

		/* A goroutine's span has no budget, and its thread's culprits are not its own. */
		if (culprit->ns && logged->span.flags & SPAN_HAS_BUDGET)
			comm_copy(&culprit->task.comm, logged->culprits[role].task.comm);
		else
			*culprit = (struct culprit){ 0 };
	}
	event.time = sat_sub(logged->span.began + logged->span.total_ns, reporter->started);
	if (!kept.unlogged)
		results_deliver(reporter->results, &event);
	result = slowest_offer(&ledger->slowest, &kept);
	if (result > 0)
		count_unlogged(reporter, (u64)result);
	return result < 0 ? result : 0;
}

int spans_take(struct span_reporter *reporter, const struct span_owner *owner, struct span span,
	       const struct spent *from, const struct spent *to, const struct span_steps *steps)
{
	static const struct spent nothing;
	u64 slow_ns = reporter->config->settings.slow_ns;
	struct span_sums sums = { 0 };
	struct logged_span logged;
	enum span_speed speed;

	if (from)
		span.flags |= SPAN_HAS_BUDGET;
	else
		from = to = &nothing;
	if (!steps && slow_ignores(span.total_ns, slow_ns, from, to))
		return 0;
	speed = span_speed_of(&span, slow_ns, from, to);
	span_sums_add(&sums, &span, speed, from, to);
	/* An unfinished span has no length yet, so it is in no mean. */
	if (!(span.flags & SPAN_UNFINISHED) &&
	    aggregate_add(&reporter->results->ledger->aggregates[VIEW_SLOW],
			  (struct aggregate_key){ .dimension = span.subject | speed },
			  (const u64 *)&sums, SPAN_SUMS))
		return -ENOMEM;
	if (speed != SPEED_SLOW)
		return 0;
	if (!slow_admit(&reporter->limiters[span_family_of(span.subject)], &span)) {
		count_unlogged(reporter, 1);
		return 0;
	}
	if (owner->serving_since && owner->serving_since <= span.began &&
	    span_family_of(span.subject) != FAMILY_REQUESTS)
		span.flags |= SPAN_IN_REQUEST;
	logged = (struct logged_span){ span, owner->who, owner->comm, owner->thread_comm,
				       owner->tid };
	span_describe(&logged, &span, from, to, steps);
	if (owner->turn)
		logged.turn = *owner->turn;
	for (int role = 0; owner->culprits && role < CULPRIT_ROLES; role++)
		culprits_choose(&owner->culprits[role], span.began + logged.turn.queued_ns,
				&logged.culprits[role]);
	return spans_log(reporter, &logged);
}
