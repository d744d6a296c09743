// SPDX-License-Identifier: MIT
#include "source/calls.h"

int calls_report(struct call_reporter *reporter, const struct slow_call *slow)
{
	struct ledger *ledger = reporter->results->ledger;
	struct kept_call kept = { *slow, .unlogged = slow->call.flags & CALL_OVER_RATE };
	const struct culprit *waker = &slow->culprits[CULPRIT_WAKER];
	struct event event = { .kind = EVENT_SLOW,
			       .process = process_find_or_add(&ledger->processes, slow->who),
			       .slow = &kept };
	int result = waker->ns && reporter->number_object ?
			     reporter->number_object(reporter, waker->object) :
			     0;

	if (!event.process || result < 0)
		return -ENOMEM;
	kept.object = (u32)result;
	kept.proc_id = event.process->id;
	kept.slow.call.began = sat_sub(slow->call.began, reporter->started);
	comm_copy(&kept.slow.comm, slow->comm);
	comm_copy(&kept.slow.thread_comm, slow->thread_comm);
	for (int role = 0; role < CULPRIT_ROLES; role++)
		comm_copy(&kept.slow.culprits[role].who.comm, slow->culprits[role].who.comm);
	event.time = sat_sub(slow->call.began + slow->call.total_ns, reporter->started);
	if (!kept.unlogged)
		results_deliver(reporter->results, &event);
	result = slowest_offer(&ledger->slowest, &kept);
	if (result > 0)
		__atomic_fetch_add(reporter->lost, (u64)result, __ATOMIC_RELAXED);
	return result < 0 ? result : 0;
}

static int admit(struct call_reporter *reporter, const struct calling_thread *thread,
		 struct timed_call call, const struct spent *from, const struct spent *to)
{
	enum admission admission =
		slow_admit(&reporter->limiter, call.began + call.total_ns, call.total_ns);
	struct slow_call slow = { call, thread->who, thread->comm, thread->thread_comm,
				  thread->tid };

	if (admission == ADMIT_NOT) {
		__atomic_fetch_add(reporter->lost, 1, __ATOMIC_RELAXED);
		return 0;
	}
	slow.call.flags |= admission == ADMIT_AS_SLOWEST ? CALL_OVER_RATE : 0;
	if (subject_is_chain(call.subject)) {
		slow.steps = (u32)thread->chain->awaited;
		memcpy(slow.step_times, thread->chain->times, sizeof(slow.step_times));
	}
	slow_call_set_spent(&slow, from, to);
	for (int role = 0; role < CULPRIT_ROLES; role++)
		culprits_choose(thread->culprits[role], call.began, &slow.culprits[role]);
	return calls_report(reporter, &slow);
}

int calls_take(struct call_reporter *reporter, const struct calling_thread *thread,
	       struct timed_call call, const struct spent *from, const struct spent *to)
{
	static const struct spent nothing;
	struct call_sums sums = { 0 };
	enum call_speed speed;

	if (from)
		call.flags |= CALL_HAS_BUDGET;
	else
		from = to = &nothing;
	speed = call_speed_of(&call, reporter->config->settings.slow_ns, from, to);
	if (speed == SPEED_FAST && from->version == to->version && !subject_is_chain(call.subject))
		return 0;
	call_sums_add(&sums, &call, speed, from, to);
	/* An unfinished call has no length yet, so it is in no mean. */
	if (!(call.flags & CALL_UNFINISHED) &&
	    aggregate_add(&reporter->results->ledger->aggregates[VIEW_SLOW],
			  (struct aggregate_key){ .dimension = call.subject | speed },
			  (const u64 *)&sums, CALL_SUMS))
		return -ENOMEM;
	return speed == SPEED_SLOW ? admit(reporter, thread, call, from, to) : 0;
}

static int tally_length(const struct call_reporter *reporter, u64 subject, u64 ns)
{
	struct distribution *lengths = ledger_latencies(reporter->results->ledger, subject);

	return lengths ? distribution_add(lengths, (struct sample){ ns },
					  (struct linear_scale){ 0 }) :
			 -ENOMEM;
}

static int take_unfinished(struct call_reporter *reporter, const struct calling_thread *thread,
			   u64 subject, u64 began, u64 clock_ns, const struct spent *from, u64 time)
{
	struct timed_call call = { subject, began, time - began,
				   min_u64(sat_sub(thread->clock_ns, clock_ns), time - began),
				   CALL_UNFINISHED };
	struct spent to = { 0 };

	if (!config_has_view(reporter->config, VIEW_SLOW))
		return 0;
	if (thread->slow) {
		to = thread->slow->spent;
		spent_add_sleep(&to, (u32)thread->slow->open_sleep_kind,
				thread->slow->open_sleep_ns);
	}
	return calls_take(reporter, thread, call, thread->slow ? from : NULL, &to);
}

int calls_take_frame(struct call_reporter *reporter, const struct calling_thread *thread,
		     const struct frame *frame, const struct spent *from, u64 time)
{
	if (frame->step_only || frame->entered >= time || frame->entered < reporter->started ||
	    !config_has_view(reporter->config, VIEW_FUNC))
		return 0;
	if (tally_length(reporter, open_calls_subject(frame->function), time - frame->entered))
		return -ENOMEM;
	return take_unfinished(reporter, thread, function_subject(frame->function), frame->entered,
			       frame->clock_ns, from, time);
}

int calls_take_chain(struct call_reporter *reporter, const struct calling_thread *thread, u64 time)
{
	const struct chain_state *chain = thread->chain;
	const struct mark *marks = thread->slow ? thread->slow->marks : NULL;

	if (!chain->awaited || chain->times[0] >= time)
		return 0;
	if (tally_length(reporter, chain->abandoned ? ABANDONED_CHAINS : OPEN_CHAINS,
			 chain->abandoned ? chain_length(chain) : time - chain->times[0]))
		return -ENOMEM;
	if (!marks)
		return 0;
	if (chain->abandoned)
		return calls_take(reporter, thread, slow_chain_of(thread->slow, true),
				  &marks[MARK_FIRST_STEP].spent, &marks[MARK_LAST_STEP].spent);
	return take_unfinished(reporter, thread, stage_subject(STAGE_TOTAL), chain->times[0],
			       marks[MARK_FIRST_STEP].clock_ns, &marks[MARK_FIRST_STEP].spent,
			       time);
}

int calls_take_syscall(struct call_reporter *reporter, const struct calling_thread *thread,
		       const struct call_state *call, u64 time)
{
	if (call->phase != PHASE_INSIDE || call->entered >= time || !thread->slow)
		return 0;
	return take_unfinished(reporter, thread, call_subject(call, 0), call->entered,
			       call->clock_ns, &thread->slow->marks[MARK_CALL].spent, time);
}
