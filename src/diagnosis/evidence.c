// SPDX-License-Identifier: MIT
#include "diagnosis/evidence.h"

#include "records/framing.h"
#include "records/labels.h"
#include "records/stack.h"
#include "util/duration.h"
#include "util/text.h"

/* A thread is hung once it has been blocked for half of the run, within these bounds. */
#define LEAST_HUNG_NS (500 * NS_PER_MS)
#define MOST_HUNG_NS (10 * NS_PER_S)

#define LEAST_ENDED 3 /* fewer interruptible sleeps may have been waits for work */

enum {
	SET,
	NAME,
	NS,
	COUNT,
	LEAST_NS
};

static const struct field clue_fields[] = {
	[SET] = KEY_FIELD(F_set),
	[NAME] = NAME_FIELD(F_name),
	[NS] = { F_ns, FIELD_NUMBER, ROLE_COUNTER }, /* signed, so that time can be taken off */
	[COUNT] = SUM_FIELD(F_count),
	[LEAST_NS] = { F_least_ns, FIELD_NUMBER, ROLE_MIN },
};

static const struct record_type clue_type = RECORD_TYPE(T_clue, clue_fields);

static u64 set_of(enum budget_item item, enum clue_kind kind)
{
	return (u64)kind * ITEMS + item;
}

/* A clue with no @name adds only to its set's sum. */
static int add_clue(struct evidence *evidence, enum budget_item item, enum clue_kind kind,
		    const char *name, u64 ns, u64 count)
{
	struct record clue = { &clue_type, .values = { [SET] = value_number(set_of(item, kind)),
						       [NAME] = value_text(name),
						       [NS] = value_number(ns),
						       [COUNT] = value_number(count),
						       [LEAST_NS] = value_number(ns) } };

	return ns ? aggregator_add(&evidence->clues, &clue) : 0;
}

struct clues evidence_clues(const struct evidence *evidence, enum budget_item item,
			    enum clue_kind kind)
{
	struct clues clues = { 0 };
	struct record clue;

	for (size_t cursor = 0; aggregator_next(&evidence->clues, &clue_type, &cursor, &clue);) {
		const struct value *values = clue.values;
		u64 ns = (s64)values[NS].number > 0 ? values[NS].number : 0;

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

u64 evidence_busy_ns(const struct evidence *evidence)
{
	return budget_busy_ns(&evidence->budget) -
	       min_u64(evidence->unanswered_ns, evidence->budget.ns[ITEM_IO]);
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

	if (add_clue(evidence, item, CLUE_OBJECT, record_get(record, F_object)->text, ns, 0))
		return -ENOMEM;
	return add_clue(evidence, item, CLUE_PEER,
			record_has(record, F_by_comm) ? waker_label(waker, record) : NULL, ns, 0);
}

/*
 * A read that nothing has answered is how a program waits for work, so it is never hung. Both such
 * reads and hung sleeps are taken off the clues of their system calls.
 */
static int add_blocked(struct evidence *evidence, const struct record *record)
{
	u64 hung_ns = min_u64(max_u64(evidence->timeframe_ns / 2, LEAST_HUNG_NS), MOST_HUNG_NS);
	u64 for_ns = record_number(record, F_for_ns);
	u64 in_run_ns = min_u64(for_ns, evidence->timeframe_ns);
	const char *call = record_get(record, F_syscall)->text;
	enum budget_item item = record_item(record);
	char label[LABEL_SIZE];
	struct member *member;

	if (item > ITEM_IO)
		return 0;
	if (item == ITEM_IO && !call_sends(record_text(record, F_syscall))) {
		evidence->unanswered_ns += in_run_ns;
		return add_clue(evidence, item, CLUE_CALL, call, -in_run_ns, 0);
	}
	if (for_ns < hung_ns)
		return 0;
	member = member_of(&evidence->members, record);
	if (!member)
		return -ENOMEM;
	member->hung_ns += in_run_ns;
	evidence->hung_ns[item] += in_run_ns;
	if (add_clue(evidence, item, CLUE_CALL, call, -in_run_ns, 0) ||
	    add_clue(evidence, item, CLUE_HUNG, process_label(label, record), for_ns, 1) ||
	    add_clue(evidence, item, CLUE_HUNG_CALL, call, for_ns, 1))
		return -ENOMEM;
	return add_clue(evidence, item, CLUE_HUNG_OBJECT, record_get(record, F_object)->text,
			for_ns, 1);
}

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

/* The kernel's function for a system call is sys_NAME, after a prefix such as "__x64_". */
static const char *call_in_stack(const struct record *record)
{
	const struct value *frames = record_get(record, F_frames);

	for (u64 i = sat_sub(frames->number, record_number(record, F_kernel_frames));
	     i < frames->number; i++) {
		const char *mark = strstr(frames->texts[i], "_sys_");

		if (mark && text_starts(frames->texts[i], "__"))
			return mark + strlen("_sys_");
	}
	return NULL;
}

/* The profile's times add up to the budget's, so a stack's time can move from one item to another.
 */
static int unpark(struct evidence *evidence, struct member *member, const struct record *stack)
{
	struct budget *budgets[] = { &evidence->budget, member ? &member->budget : NULL };
	u64 ns = record_number(stack, F_total_ns);

	for (size_t i = 0; i < ARRAY_SIZE(budgets) && budgets[i]; i++) {
		u64 moved_ns = min_u64(ns, budgets[i]->ns[ITEM_PARKED]);

		budgets[i]->ns[ITEM_PARKED] -= moved_ns;
		budgets[i]->ns[ITEM_LOCK] += moved_ns;
	}
	return add_clue(evidence, ITEM_LOCK, CLUE_WCHAN, record_text(stack, F_wchan), ns, 0);
}

/* A goroutine that waits on a channel outside a request may only be waiting for work. */
static int add_goroutines(struct evidence *evidence, const struct record *record)
{
	const char *reason = record_text(record, F_reason);
	u64 ns = record_number(record, F_total_ns);

	if (!record_number(record, F_in_request) &&
	    !text_lists("mutex pool", reason, strlen(reason)))
		return 0;
	if (add_clue(evidence, ITEM_IDLE, CLUE_WCHAN, reason, ns, 0))
		return -ENOMEM;
	return add_clue(evidence, ITEM_IDLE, CLUE_CODE, record_get(record, F_caller)->text, ns, 0);
}

static int add_lock_holder(struct evidence *evidence, const struct record *record)
{
	char pid[24];

	snprintf(pid, sizeof(pid), "%llu", record_number(record, F_holder_pid));
	return add_clue(evidence, ITEM_LOCK, CLUE_HOLDER,
			record_has(record, F_holder_pid) ? pid : NULL,
			record_number(record, F_sleep_ns), 0);
}

static int add_stack(struct evidence *evidence, const struct record *record)
{
	struct member *member = map_get(&evidence->members, record_number(record, F_proc_id), 0);
	const struct value *frames = record_get(record, F_frames);
	const char *name = record_get(record, F_caller)->text;
	enum budget_item item = record_item(record);

	evidence->has_profile = true;
	if (stack_awaits_runtime_lock(record)) {
		if (unpark(evidence, member, record))
			return -ENOMEM;
	} else if (record_number(record, F_in_request)) {
		item = ITEM_PARKED;
	} else if (record_number(record, F_idle) || record_number(record, F_peer)) {
		return 0;
	} else if (!stack_is_running(record) && !record_has(record, F_reason)) {
		item = ITEM_WAIT;
	} else if (stack_is_running(record)) {
		item = record_number(record, F_kernel_frames) ? ITEM_SYSTEM : ITEM_USER;
		if (record_number(record, F_gc))
			return 0;
		/* A runtime's innermost function is too often its own. */
		if (item == ITEM_USER && frames->number &&
		    !(member && member->runtime && member->runtime != RUNTIME_POSTGRES))
			name = frames->texts[frames->number - 1];
	}
	if (item == ITEM_SYSTEM &&
	    add_clue(evidence, item, CLUE_SAMPLED_CALL, call_in_stack(record),
		     record_number(record, F_total_ns), 0))
		return -ENOMEM;
	return add_clue(evidence, item, CLUE_CODE, name, record_number(record, F_total_ns),
			record_number(record, F_samples));
}

/* An ioctl() is how drivers hand out work, as KVM does to a virtual CPU. */
static bool may_await_work(const struct record *sleep)
{
	return !record_number(sleep, F_uninterruptible) &&
	       (!record_has(sleep, F_wchan) || record_number(sleep, F_count) < LEAST_ENDED ||
		!strcmp(record_text(sleep, F_syscall), "ioctl"));
}

static int add_sleep(struct evidence *evidence, const struct record *record)
{
	u64 turn_ns = turns_take_sleep(&evidence->turns, record);
	u64 ns = record_blocked_ns(record) - turn_ns, count = record_number(record, F_count);
	const char *call = record_get(record, F_syscall)->text;
	const char *wchan = record_get(record, F_wchan)->text;
	enum budget_item item = record_item(record);

	evidence->budget.ns[ITEM_LOCK] -= turn_ns;
	evidence->budget.ns[ITEM_PARKED] += turn_ns;
	if (item == ITEM_OTHER && may_await_work(record))
		return 0;
	evidence->kernel_ns += item == ITEM_OTHER ? ns : 0;
	evidence->kernel_wait_ns[item][kernel_wait_in(wchan)] += ns;
	if (item == ITEM_DISK && call &&
	    (strstr(call, "read") || text_starts(call, "sendfile") || !strcmp(call, "splice")))
		evidence->read_ns += ns;
	if (add_clue(evidence, item, CLUE_WCHAN, wchan, ns, count))
		return -ENOMEM;
	return add_clue(evidence, item, CLUE_CALL, call, ns, count);
}

/* A wait that is blamed on a quota is part of ITEM_THROTTLED, and not of ITEM_WAIT. */
static int add_blame(struct evidence *evidence, const struct record *record)
{
	const char *holder = record_text(record, F_by_comm);

	if (!record_has(record, F_by_pid) && !strcmp(holder, THROTTLED_HOLDER))
		return 0;
	return add_clue(evidence, ITEM_WAIT, CLUE_PEER, record_has(record, F_by_id) ? holder : NULL,
			record_number(record, F_wait_ns), 0);
}

/* A callback of aggregator_revise(), to which 0 means REVISION_KEEP. */
static int add_held_back(void *context, struct record *record)
{
	struct evidence *evidence = context;

	if (record_is(record, T_sleep))
		return add_sleep(evidence, record);
	return turns_awaited_by(&evidence->turns, record) ? 0 : add_blocked(evidence, record);
}

/* A sleep on a lock may be a wait for a turn, which only the other records can show. */
static int hold_back(struct evidence *evidence, const struct record *record)
{
	struct record held = *record;

	/* Threads outside procstat's PID namespace have no id, and must not be merged. */
	if (record_is(record, T_blocked))
		record_set(&held, F_tid, value_number(evidence->on_locks.sums.count));
	return aggregator_add(&evidence->on_locks, &held);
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
	case T_sleep:
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_sleep(evidence, record);
	case T_blocked:
		if (record_number(record, F_idle) || record_number(record, F_peer))
			return 0;
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_blocked(evidence, record);
	case T_spawn:
		return record_for_summary(record, &count) ? add_spawns(evidence, &count) : 0;
	case T_spawn_count:
		return add_spawns(evidence, record);
	case T_wakeup:
		return add_wakeup(evidence, record);
	case T_blame:
		return add_blame(evidence, record);
	case T_stack:
		return add_stack(evidence, record);
	case T_goroutines:
		return add_goroutines(evidence, record);
	case T_lock_holder:
		return add_lock_holder(evidence, record);
	case T_call_budget:
		slow_names_add(&evidence->slow, record);
		return 0;
	case T_syscall:
		return add_clue(evidence, ITEM_SYSTEM, CLUE_CALL, record_text(record, F_name),
				record_number(record, F_oncpu_ns), record_number(record, F_calls));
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

	runtime_evidence_add(&evidence->runtimes, record);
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
	return aggregator_revise(&evidence->on_locks, add_held_back, evidence);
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
