// SPDX-License-Identifier: MIT
#include "source/slow.h"

static void count_unlogged(const struct span_reporter *reporter, u64 spans)
{
	__atomic_fetch_add(&reporter->lost[view_loss(VIEW_SLOW)], spans, __ATOMIC_RELAXED);
}

int slow_log(struct span_reporter *reporter, const struct logged_span *logged)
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
	for (int role = 0; role < CULPRIT_ROLES; role++)
		comm_copy(&kept.logged.culprits[role].task.comm, logged->culprits[role].task.comm);
	event.time = sat_sub(logged->span.began + logged->span.total_ns, reporter->started);
	if (!kept.unlogged)
		results_deliver(reporter->results, &event);
	result = slowest_offer(&ledger->slowest, &kept);
	if (result > 0)
		count_unlogged(reporter, (u64)result);
	return result < 0 ? result : 0;
}

int slow_take(struct span_reporter *reporter, const struct span_owner *owner, struct span span,
	      const struct spent *from, const struct spent *to, const struct span_steps *steps)
{
	u64 slow_ns = reporter->config->settings.slow_ns;
	struct span_sums sums = { 0 };
	struct logged_span logged;
	enum admission admission;
	enum span_speed speed;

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
	admission = slow_admit(&reporter->limiter, span.began + span.total_ns, span.total_ns);
	if (admission == ADMIT_NOT) {
		count_unlogged(reporter, 1);
		return 0;
	}
	span.flags |= admission == ADMIT_AS_SLOWEST ? SPAN_OVER_RATE : 0;
	logged = (struct logged_span){ span, owner->who, owner->comm, owner->thread_comm,
				       owner->tid };
	span_describe(&logged, &span, from, to, steps);
	for (int role = 0; role < CULPRIT_ROLES; role++)
		culprits_choose(owner->culprits[role], span.began, &logged.culprits[role]);
	return slow_log(reporter, &logged);
}
