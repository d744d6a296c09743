// SPDX-License-Identifier: MIT
#include "diagnosis/profile_evidence.h"

#include "records/stack.h"
#include "util/text.h"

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

/* The profile adds up to the budget, so a stack's time can move from one item to another. */
static int unpark(struct evidence *evidence, struct member *member, const struct record *stack)
{
	struct budget *budgets[] = { &evidence->budget, member ? &member->budget : NULL };
	u64 ns = record_number(stack, F_total_ns);

	for (size_t i = 0; i < ARRAY_SIZE(budgets) && budgets[i]; i++) {
		u64 moved_ns = min_u64(ns, budgets[i]->ns[ITEM_PARKED]);

		budgets[i]->ns[ITEM_PARKED] -= moved_ns;
		budgets[i]->ns[ITEM_LOCK] += moved_ns;
	}
	return clues_add(&evidence->clues, ITEM_LOCK, CLUE_WCHAN, record_text(stack, F_wchan), ns,
			 0);
}

/* A goroutine that waits on a channel outside a request may only be waiting for work. */
static int add_goroutines(struct evidence *evidence, const struct record *record)
{
	const char *reason = record_text(record, F_reason);
	u64 ns = record_number(record, F_total_ns);

	if (!record_number(record, F_in_request) &&
	    !text_lists("mutex pool", reason, strlen(reason)))
		return 0;
	if (clues_add(&evidence->clues, ITEM_IDLE, CLUE_WCHAN, reason, ns, 0))
		return -ENOMEM;
	return clues_add(&evidence->clues, ITEM_IDLE, CLUE_CODE, record_get(record, F_caller)->text,
			 ns, 0);
}

static int add_stack(struct evidence *evidence, const struct record *record)
{
	struct member *member = member_known(&evidence->members, record);
	const struct value *frames = record_get(record, F_frames);
	const char *name = record_get(record, F_caller)->text;
	const char *reason = record_text(record, F_reason);
	enum budget_item item = record_item(record);
	enum clue_kind kind = CLUE_CODE;

	evidence->has_profile = true;
	if (stack_awaits_runtime_lock(record)) {
		if (unpark(evidence, member, record))
			return -ENOMEM;
	} else if (record_number(record, F_in_request) && !strcmp(reason, "lock")) {
		item = ITEM_PARKED;
	} else if (record_number(record, F_in_request)) {
		item = strcmp(reason, "timer") ? ITEM_IO : ITEM_IDLE;
		kind = CLUE_REQUEST_CODE;
		if (member && item == ITEM_IDLE)
			member->timer_ns += record_number(record, F_total_ns);
	} else if (record_number(record, F_idle) || record_number(record, F_peer)) {
		return 0;
	} else if (!stack_is_running(record) && !record_has(record, F_reason)) {
		item = ITEM_WAIT;
	} else if (stack_is_running(record)) {
		item = record_number(record, F_kernel_frames) ? ITEM_SYSTEM : ITEM_USER;
		if (record_number(record, F_gc))
			return 0;
		/* A language's innermost function is too often one of its runtime. */
		if (item == ITEM_USER && frames->number &&
		    !(member && runtime_is_language(member->runtime)))
			name = frames->texts[frames->number - 1];
	}
	if (item == ITEM_USER && member && member->runtime == RUNTIME_PYTHON &&
	    clues_add(&evidence->clues, ITEM_LOCK, CLUE_PYTHON_CODE, name,
		      record_number(record, F_total_ns), record_number(record, F_samples)))
		return -ENOMEM;
	if (item == ITEM_SYSTEM &&
	    clues_add(&evidence->clues, item, CLUE_SAMPLED_CALL, call_in_stack(record),
		      record_number(record, F_total_ns), 0))
		return -ENOMEM;
	return clues_add(&evidence->clues, item, kind, name, record_number(record, F_total_ns),
			 record_number(record, F_samples));
}

int profile_evidence_add(struct evidence *evidence, const struct record *record)
{
	if (record_is(record, T_stack))
		return add_stack(evidence, record);
	return record_is(record, T_goroutines) ? add_goroutines(evidence, record) : 0;
}
