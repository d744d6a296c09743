// SPDX-License-Identifier: MIT
#include "diagnosis/sleep_evidence.h"

#include "records/labels.h"
#include "util/duration.h"
#include "util/text.h"

/* A thread is hung once it has been blocked for half of the run, within these bounds. */
#define LEAST_HUNG_NS (500 * NS_PER_MS)
#define MOST_HUNG_NS (10 * NS_PER_S)

#define LEAST_ENDED 3 /* fewer interruptible sleeps may have been waits for work */

bool call_sends(const char *name)
{
	return strstr(name, "write") || strstr(name, "send") || !strcmp(name, "connect");
}

static int add_wakeup(struct evidence *evidence, const struct record *record)
{
	enum budget_item item = record_item(record);
	u64 ns = record_blocked_ns(record);
	char waker[WAKER_SIZE];

	if (clues_add(&evidence->clues, item, CLUE_OBJECT, record_get(record, F_object)->text, ns,
		      0))
		return -ENOMEM;
	return clues_add(&evidence->clues, item, CLUE_PEER,
			 record_has(record, F_by_comm) ? waker_label(waker, record) : NULL, ns, 0);
}

/* Keeps a process from being named in a finding for time that the finding leaves out. */
static void excuse(struct evidence *evidence, const struct record *record, u64 ns)
{
	struct member *member = member_known(&evidence->members, record);

	if (member)
		member->excused_ns[record_item(record)] += ns;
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
		excuse(evidence, record, in_run_ns);
		return clues_add(&evidence->clues, item, CLUE_CALL, call, -in_run_ns, 0);
	}
	if (for_ns < hung_ns)
		return 0;
	member = member_of(&evidence->members, record);
	if (!member)
		return -ENOMEM;
	member->hung_ns += in_run_ns;
	excuse(evidence, record, in_run_ns);
	evidence->hung_ns[item] += in_run_ns;
	if (clues_add(&evidence->clues, item, CLUE_CALL, call, -in_run_ns, 0) ||
	    clues_add(&evidence->clues, item, CLUE_HUNG, process_label(label, record), for_ns, 1) ||
	    clues_add(&evidence->clues, item, CLUE_HUNG_CALL, call, for_ns, 1))
		return -ENOMEM;
	return clues_add(&evidence->clues, item, CLUE_HUNG_OBJECT,
			 record_get(record, F_object)->text, for_ns, 1);
}

static int add_lock_holder(struct evidence *evidence, const struct record *record)
{
	char pid[24];

	snprintf(pid, sizeof(pid), "%llu", record_number(record, F_holder_pid));
	return clues_add(&evidence->clues, ITEM_LOCK, CLUE_HOLDER,
			 record_has(record, F_holder_pid) ? pid : NULL,
			 record_number(record, F_sleep_ns), 0);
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
	excuse(evidence, record, turn_ns);
	if (item == ITEM_OTHER && may_await_work(record)) {
		excuse(evidence, record, ns);
		return 0;
	}
	evidence->kernel_ns += item == ITEM_OTHER ? ns : 0;
	evidence->kernel_wait_ns[item][kernel_wait_in(wchan)] += ns;
	if (item == ITEM_DISK && call &&
	    (strstr(call, "read") || text_starts(call, "sendfile") || !strcmp(call, "splice")))
		evidence->read_ns += ns;
	if (item == ITEM_DISK && call && (strstr(call, "write") || strstr(call, "sync")))
		evidence->write_ns += ns;
	if (clues_add(&evidence->clues, item, CLUE_WCHAN, wchan, ns, count))
		return -ENOMEM;
	return clues_add(&evidence->clues, item, CLUE_CALL, call, ns, count);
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

int sleep_evidence_add(struct evidence *evidence, const struct record *record)
{
	switch (record->type->id) {
	case T_sleep:
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_sleep(evidence, record);
	case T_blocked:
		if (record_number(record, F_idle) || record_number(record, F_peer))
			return 0;
		return record_item(record) == ITEM_LOCK ? hold_back(evidence, record) :
							  add_blocked(evidence, record);
	case T_wakeup:
		return add_wakeup(evidence, record);
	case T_lock_holder:
		return add_lock_holder(evidence, record);
	default:
		return 0;
	}
}

int sleep_evidence_finish(struct evidence *evidence)
{
	return aggregator_revise(&evidence->on_locks, add_held_back, evidence);
}
