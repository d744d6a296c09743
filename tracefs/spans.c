// SPDX-License-Identifier: MIT
#include "tracefs/spans.h"

void spans_on_transition(const struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct task_spans *spans = spans_of(tracker, task);
	struct span_thread *thread;

	if (!spans)
		return;
	if (transition->from != THREAD_SLEEPING) {
		spans->asleep_since = transition->time;
		return;
	}
	thread = &spans->thread;
	thread->open_sleep_kind = (task->stopped ? SLEEP_STOPPED : SLEEP_UNKNOWN) |
				  (spans->waits_for_work ? KIND_IDLE : 0);
	thread->open_sleep_ns = sat_sub(transition->time, spans->asleep_since);
	if (transition->to == THREAD_SLEEPING)
		return;
	spent_add_sleep(&thread->spent, (u32)thread->open_sleep_kind, thread->open_sleep_ns);
	thread->open_sleep_ns = 0;
}

void spans_add_interrupts(const struct tracker *tracker, struct task *task, u64 ns)
{
	if (spans_of(tracker, task))
		spent_add(&task->spans->thread.spent, SPENT_INTERRUPTS, ns);
}

void spans_add_culprit(const struct tracker *tracker, struct task *task, enum culprit_role role,
		       const struct culprit *culprit)
{
	if (spans_of(tracker, task))
		culprits_add(&task->spans->culprits[role], culprit, &task->spans->thread);
}

struct span_owner span_owner_of(const struct tracker *tracker, struct task *task, u64 time)
{
	const struct task_spans *spans = spans_of(tracker, task);

	return (struct span_owner){
		.who = task->group->who,
		.comm = task->group->comm,
		.thread_comm = task->comm,
		.tid = task->tid,
		.clock_ns = clock_read(&task->clock, time),
		.spans = spans ? &spans->thread : NULL,
		.culprits = spans ? spans->culprits : NULL,
	};
}

int spans_end_call(struct tracker *tracker, struct task *task, const struct spent *from,
		   u64 subject, struct sample sample, u64 time)
{
	struct span_owner owner = span_owner_of(tracker, task, time);

	return spans_take(&tracker->reporter, &owner,
			  (struct span){ subject, time - sample.ns, sample.ns, sample.oncpu_ns },
			  from, &owner.spans->spent, NULL);
}

static struct tracker *tracker_of(const struct stepped_span *stepped)
{
	return container_of(stepped->tally, struct tracker, tally);
}

void span_note_step(const struct stepped_span *stepped, bool first, u64 now)
{
	struct task *task = (struct task *)(uintptr_t)stepped->thread;

	if (spans_of(tracker_of(stepped), task))
		span_mark_step(&task->spans->thread, first, now, clock_read(&task->clock, now));
}

void span_end_stepped(const struct stepped_span *stepped)
{
	struct tracker *tracker = tracker_of(stepped);
	struct span_owner owner =
		span_owner_of(tracker, (struct task *)(uintptr_t)stepped->thread, 0);
	const struct mark *marks = owner.spans ? owner.spans->marks : NULL;

	if (marks && spans_take(&tracker->reporter, &owner, span_of_steps(stepped, marks),
				&marks[MARK_FIRST_STEP].spent, &marks[MARK_LAST_STEP].spent,
				&stepped->passed))
		stepped->tally->error = -ENOMEM;
}
