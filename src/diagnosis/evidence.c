// SPDX-License-Identifier: MIT
#include "diagnosis/evidence.h"

#include "records/labels.h"
#include "records/stack.h"
#include "util/duration.h"
#include "util/text.h"

/* A thread is hung once it has been blocked for half of the run, within these bounds. */
#define LEAST_HUNG_NS (500 * NS_PER_MS)
#define MOST_HUNG_NS (10 * NS_PER_S)

enum {
	SET,
	NAME,
	NS,
	COUNT,
	LEAST_NS,
	EXCLUDED_NS
};

static const struct field clue_fields[] = {
	[SET] = KEY_FIELD(F_set),
	[NAME] = NAME_FIELD(F_name),
	[NS] = SUM_FIELD(F_ns),
	[COUNT] = SUM_FIELD(F_count),
	[LEAST_NS] = { F_least_ns, FIELD_NUMBER, ROLE_MIN },
	[EXCLUDED_NS] = SUM_FIELD(F_excluded_ns),
};

static const struct record_type clue_type = RECORD_TYPE(T_clue, clue_fields);

static u64 set_of(enum budget_item item, enum clue_kind kind)
{
	return (u64)kind * ITEMS + item;
}

/* A clue with no @name adds only to its set's sum. */
static int add_clue(struct evidence *evidence, u64 set, const char *name, u64 ns, u64 count)
{
	struct record clue = { &clue_type, .values = { [SET] = value_number(set),
						       [NAME] = value_text(name),
						       [NS] = value_number(ns),
						       [COUNT] = value_number(count),
						       [LEAST_NS] = value_number(ns) } };

	return ns ? aggregator_add(&evidence->clues, &clue) : 0;
}

/* Takes an open sleep's time out of the clue of its system call. */
static int exclude(struct evidence *evidence, enum budget_item item, const char *call, u64 ns)
{
	struct record clue = { &clue_type,
			       .values = { [SET] = value_number(set_of(item, CLUE_CALL)),
					   [NAME] = value_text(call),
					   [EXCLUDED_NS] = value_number(ns) } };

	return aggregator_add(&evidence->clues, &clue);
}

struct clues evidence_clues(const struct evidence *evidence, enum budget_item item,
			    enum clue_kind kind)
{
	struct clues clues = { 0 };
	struct record clue;

	for (size_t cursor = 0; aggregator_next(&evidence->clues, &clue_type, &cursor, &clue);) {
		const struct value *values = clue.values;
		u64 ns = sat_sub(values[NS].number, values[EXCLUDED_NS].number);

		if (values[SET].number != set_of(item, kind))
			continue;
		clues.ns += ns;
		clues.count += values[COUNT].number;
		if (!values[NAME].text || ns <= clues.name_ns)
			continue;
		clues.name = values[NAME].text;
		clues.name_ns = ns;
		clues.name_count = values[COUNT].number;
		clues.name_least_ns = values[LEAST_NS].number;
	}
	return clues;
}

bool call_sends(const char *name)
{
	return strstr(name, "write") || strstr(name, "send") || !strcmp(name, "connect");
}

static int add_wakeup(struct evidence *evidence, const struct record *record)
{
	enum budget_item item = record_item(record);
	u64 ns = record_blocked_ns(record);
	char waker[WAKER_SIZE];

	if (add_clue(evidence, set_of(item, CLUE_OBJECT), record_get(record, F_object)->text, ns,
		     0))
		return -ENOMEM;
	return add_clue(evidence, set_of(item, CLUE_PEER),
			record_has(record, F_by_comm) ? waker_label(waker, record) : NULL, ns, 0);
}

/* A read that nothing has answered is how a program waits for work, so it is never hung. */
static int add_blocked(struct evidence *evidence, const struct record *record)
{
	u64 hung_ns = min_u64(max_u64(evidence->timeframe_ns / 2, LEAST_HUNG_NS), MOST_HUNG_NS);
	u64 for_ns = record_number(record, F_for_ns),
	    in_run = min_u64(for_ns, evidence->timeframe_ns);
	const char *call = record_get(record, F_syscall)->text;
	enum budget_item item = record_item(record);
	char label[LABEL_SIZE];

	if (item > ITEM_IO)
		return 0;
	if (item == ITEM_IO && !call_sends(record_text(record, F_syscall))) {
		evidence->unanswered_ns += in_run;
		return exclude(evidence, item, call, in_run);
	}
	if (for_ns < hung_ns)
		return 0;
	evidence->hung_ns[item] += in_run;
	if (exclude(evidence, item, call, in_run) ||
	    add_clue(evidence, set_of(item, CLUE_HUNG), process_label(label, record), for_ns, 1) ||
	    add_clue(evidence, set_of(item, CLUE_HUNG_CALL), call, for_ns, 1))
		return -ENOMEM;
	return add_clue(evidence, set_of(item, CLUE_HUNG_OBJECT),
			record_get(record, F_object)->text, for_ns, 1);
}

static void add_spawns(struct evidence *evidence, const struct record *record)
{
	u64 threads = record_number(record, F_threads);

	if (text_starts(record_text(record, F_syscall), "exec"))
		return;
	evidence->new_threads += threads;
	evidence->new_processes +=
		sat_sub(record_number(record, F_calls), threads + record_number(record, F_errors));
}

static int add_stack(struct evidence *evidence, const struct record *record)
{
	const struct value *frames = record_get(record, F_frames);
	const char *name = record_get(record, F_caller)->text;
	enum budget_item item = record_item(record);

	if (record_number(record, F_idle))
		return 0;
	if (!stack_is_running(record) && !record_has(record, F_reason)) {
		item = ITEM_WAIT;
	} else if (stack_is_running(record)) {
		item = record_number(record, F_kernel_frames) ? ITEM_SYSTEM : ITEM_USER;
		if (item == ITEM_USER && frames->number)
			name = frames->texts[frames->number - 1];
	}
	return add_clue(evidence, set_of(item, CLUE_CODE), name, record_number(record, F_total_ns),
			record_number(record, F_samples));
}

static int add_sleep(struct evidence *evidence, const struct record *record)
{
	u64 turn_ns = turns_take_sleep(&evidence->turns, record);

	evidence->budget.ns[ITEM_LOCK] -= turn_ns;
	evidence->budget.ns[ITEM_PARKED] += turn_ns;
	return add_clue(evidence, set_of(record_item(record), CLUE_CALL),
			record_get(record, F_syscall)->text, record_blocked_ns(record) - turn_ns,
			record_number(record, F_count));
}

/* A sleep on a lock may be a wait for a turn, which only the other records can show. */
static int hold_back(struct evidence *evidence, const struct record *record)
{
	struct record held = *record;

	if (record_is(record, T_sleep)) {
		evidence->sleep_type = record->type;
	} else {
		evidence->blocked_type = record->type;
		/* Threads outside procstat's PID namespace have no id, and must not be merged. */
		record_set(&held, F_tid, value_number(evidence->on_locks.sums.count));
	}
	return aggregator_add(&evidence->on_locks, &held);
}

static int add_held_back(struct evidence *evidence)
{
	const struct aggregator *held = &evidence->on_locks;
	int result = turns_settle(&evidence->turns, evidence->timeframe_ns);
	struct record record;

	for (size_t at = 0; !result && aggregator_next(held, evidence->sleep_type, &at, &record);)
		result = add_sleep(evidence, &record);
	for (size_t at = 0; !result && aggregator_next(held, evidence->blocked_type, &at, &record);)
		if (!turns_awaited_by(&evidence->turns, &record))
			result = add_blocked(evidence, &record);
	return result;
}

int evidence_add(struct evidence *evidence, const struct record *record)
{
	if (turns_add(&evidence->turns, record))
		return -ENOMEM;
	if (record_is(record, T_start))
		evidence->clock_lacks_irqs = record_number(record, F_irq_time_accounting);
	if (record_is(record, T_end))
		return add_held_back(evidence);
	if (record_is(record, T_blocked) && record_number(record, F_idle))
		return 0;
	if (record_is(record, T_blocked))
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_blocked(evidence, record);
	if (record_is(record, T_stack))
		return add_stack(evidence, record);
	if (record->timeframe.scope != SCOPE_TOTAL)
		return 0;
	evidence->timeframe_ns = record->timeframe.ns;
	budget_add(&evidence->budget, record);
	if (record_is(record, T_budget)) {
		evidence->minor_faults += record_number(record, F_minor_faults);
		evidence->major_faults += record_number(record, F_major_faults);
		evidence->knows_quotas |= record_has(record, F_throttled_ns);
	} else if (record_is(record, T_cpu)) {
		evidence->softirq_ns += record_number(record, F_softirq_ns);
		evidence->irq_ns += record_number(record, F_irq_ns);
		evidence->hrtimer_ns += record_number(record, F_hrtimer_ns);
	} else if (record_is(record, T_spawn_count)) {
		add_spawns(evidence, record);
	} else if (record_is(record, T_sleep)) {
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_sleep(evidence, record);
	} else if (record_is(record, T_wakeup)) {
		return add_wakeup(evidence, record);
	} else if (record_is(record, T_blame) && !record_has(record, F_by_pid) &&
		   !strcmp(record_text(record, F_by_comm), THROTTLED_HOLDER)) {
		return 0;
	} else if (record_is(record, T_blame)) {
		return add_clue(evidence, set_of(ITEM_WAIT, CLUE_PEER),
				record_has(record, F_by_id) ? record_text(record, F_by_comm) : NULL,
				record_number(record, F_wait_ns), 0);
	}
	return 0;
}

void evidence_clear(struct evidence *evidence)
{
	aggregator_clear(&evidence->clues);
	aggregator_clear(&evidence->on_locks);
	turns_clear(&evidence->turns);
}
