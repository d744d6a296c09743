// SPDX-License-Identifier: MIT
#include "diagnosis/gather.h"

#include "diagnosis/profile_evidence.h"
#include "diagnosis/sleep_evidence.h"
#include "records/framing.h"
#include "records/labels.h"
#include "util/text.h"

static int add_spawns(struct evidence *evidence, const struct record *record)
{
	u64 threads = record_number(record, F_threads);

	if (text_starts(record_text(record, F_syscall), "exec"))
		return 0;
	evidence->new_threads += threads;
	evidence->new_processes +=
		sat_sub(record_number(record, F_calls), threads + record_number(record, F_errors));
	return 0;
}

/* A wait that is blamed on a quota is part of ITEM_THROTTLED, and not of ITEM_WAIT. */
static int add_blame(struct evidence *evidence, const struct record *record)
{
	const char *holder = record_text(record, F_by_comm);

	if (!record_has(record, F_by_pid) && !strcmp(holder, THROTTLED_HOLDER))
		return 0;
	return clues_add(&evidence->clues, ITEM_WAIT, CLUE_PEER,
			 record_has(record, F_by_id) ? holder : NULL,
			 record_number(record, F_wait_ns), 0);
}

static int add_limit(struct evidence *evidence, const struct record *record)
{
	evidence->limit_type = record->type;
	return aggregator_add(&evidence->limits, record);
}

static int add_for_groups(struct evidence *evidence, const struct record *record)
{
	if (record_is(record, T_limit))
		return add_limit(evidence, record);
	return groups_add(&evidence->groups, record) ? -ENOMEM :
						       services_add(&evidence->services, record);
}

static int add_selected(struct evidence *evidence, const struct record *record)
{
	struct record count;

	if (members_add(&evidence->members, record) || services_add(&evidence->services, record))
		return -ENOMEM;
	budget_add(&evidence->budget, record);
	runtime_evidence_add(&evidence->runtimes, record);
	if (sleep_evidence_add(evidence, record) || profile_evidence_add(evidence, record))
		return -ENOMEM;
	switch (record->type->id) {
	case T_budget:
		evidence->minor_faults += record_number(record, F_minor_faults);
		evidence->major_faults += record_number(record, F_major_faults);
		evidence->knows_quotas |= record_has(record, F_throttled_ns);
		return 0;
	case T_cpu:
		evidence->interrupt_ns[INTERRUPT_SOFTIRQ] += record_number(record, F_softirq_ns);
		evidence->interrupt_ns[INTERRUPT_DEVICE] += record_number(record, F_irq_ns);
		evidence->interrupt_ns[INTERRUPT_TIMER] += record_number(record, F_hrtimer_ns);
		return 0;
	case T_spawn:
		return record_for_summary(record, &count) ? add_spawns(evidence, &count) : 0;
	case T_spawn_count:
		return add_spawns(evidence, record);
	case T_blame:
		return add_blame(evidence, record);
	case T_call_budget:
		slow_names_add(&evidence->slow, record);
		return 0;
	case T_syscall:
		return clues_add(&evidence->clues, ITEM_SYSTEM, CLUE_CALL,
				 record_text(record, F_name), record_number(record, F_oncpu_ns),
				 record_number(record, F_calls));
	case T_stall:
		return stalls_add(&evidence->stalls, record);
	case T_limit:
		return add_limit(evidence, record);
	default:
		return 0;
	}
}

/* Whether @record's figures are of the time that is asked about. Each figure must count once. */
static bool is_in_timeframe(const struct evidence *evidence, const struct record *record)
{
	const struct question *question = &evidence->question;
	bool of_interval = record->timeframe.scope == SCOPE_INTERVAL || record->type->log ||
			   record_is(record, T_interval);

	if (question->to_ns)
		return of_interval && evidence->elapsed_ns >= question->from_ns &&
		       evidence->elapsed_ns < question->to_ns;
	/* The summary counts the spawns of the whole target. Only the log says who made them. */
	return !of_interval || record->type->in_summary ||
	       (question->selects && record_is(record, T_spawn));
}

static int add_process(struct evidence *evidence, const struct record *record)
{
	bool has_steps = evidence->is_of_command && evidence->sees_all_processes &&
			 !evidence->question.selects && !evidence->question.to_ns;

	if (members_add(&evidence->members, record) ||
	    (has_steps && lifetimes_add(&evidence->lifetimes, record)))
		return -ENOMEM;
	return turns_add_process(&evidence->turns, record);
}

int evidence_add(struct evidence *evidence, const struct record *record)
{
	const struct question *question = &evidence->question;
	u64 interval_ns = record_is(record, T_interval) ? record_number(record, F_span_ns) : 0;
	bool in_timeframe = is_in_timeframe(evidence, record);

	evidence->elapsed_ns += interval_ns;
	if (record_is(record, T_start)) {
		evidence->clock_lacks_irqs = record_number(record, F_irq_time_accounting);
		evidence->follows_peers = record_number(record, F_downstream);
		evidence->is_of_command = !strcmp(record_text(record, F_target_kind), "command");
		evidence->sees_all_processes = !record_lists(record, F_unmeasured, "spawns");
		evidence->interval_ns = record_number(record, F_interval_ns);
		evidence->cpus = record_number(record, F_cpus);
		evidence->has_groups = run_has_groups(record);
	}
	if (record_is(record, T_end) && record_number(record, F_excerpt))
		evidence->interval_ns = 0;
	if (record_is(record, T_process))
		return evidence->has_groups ? 0 : add_process(evidence, record);
	if (!in_timeframe)
		return 0;
	evidence->timeframe_ns += interval_ns;
	if (record->timeframe.scope == SCOPE_TOTAL)
		evidence->timeframe_ns = record->timeframe.ns;
	if (evidence->has_groups)
		return add_for_groups(evidence, record);
	/* Whether one worker waits for its turn depends on the others, selected or not. */
	if (turns_add_sleep(&evidence->turns, record))
		return -ENOMEM;
	if (question->selects && (record_find(record, F_proc_id)->state == VALUE_ABSENT ||
				  !question->selects(record, question->context)))
		return 0;
	return add_selected(evidence, record);
}

int evidence_finish(struct evidence *evidence)
{
	groups_settle(&evidence->groups, evidence->timeframe_ns);
	lifetimes_finish(&evidence->lifetimes, evidence->timeframe_ns);
	if (turns_settle(&evidence->turns, evidence->timeframe_ns) ||
	    find_serial_steps(&evidence->serial, &evidence->lifetimes) ||
	    services_settle(&evidence->services, evidence->timeframe_ns))
		return -ENOMEM;
	return sleep_evidence_finish(evidence);
}

void evidence_clear(struct evidence *evidence)
{
	aggregator_clear(&evidence->clues);
	aggregator_clear(&evidence->on_locks);
	aggregator_clear(&evidence->limits);
	aggregator_clear(&evidence->stalls.copy);
	lifetimes_clear(&evidence->lifetimes);
	turns_clear(&evidence->turns);
	map_clear(&evidence->members, free);
	services_clear(&evidence->services);
	groups_release(&evidence->groups);
}
