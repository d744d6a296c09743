// SPDX-License-Identifier: MIT
#include "views/profile_rebuild.h"

#include "views/fields.h"

// clang-format off
/* The two figures are signed, so that a `stack` record which the run did save can be taken off. */
static const struct field sum_fields[] = {
	OWNER_FIELDS, NAME_FIELD(F_state), KIND_FIELDS, { F_idle, FIELD_FLAG, ROLE_KEY },
	{ F_peer, FIELD_FLAG, ROLE_KEY }, KEY_FIELD(F_stack_id),
	{ F_samples, FIELD_NUMBER, ROLE_COUNTER }, { F_total_ns, FIELD_NUMBER, ROLE_COUNTER },
};
// clang-format on

static const struct record_type sum_type = RECORD_TYPE(T_row, sum_fields);

static int add_stack(void *state, const struct record *stack)
{
	struct profile_rebuild *rebuild = state;
	struct record sum = record_as(&sum_type, stack), known;

	record_set(&sum, F_stack_id, keep_frames(&rebuild->stacks, stack));
	known = sum;
	if (rebuild->sums.sums.count >= MAX_PROFILE_ROWS &&
	    !aggregator_find(&rebuild->sums, &known)) {
		fill_who(&sum, NULL, NULL);
		record_set(&sum, F_tid, value_null());
		record_set(&sum, F_thread_comm, value_null());
		record_set(&sum, F_stack_id, NO_STACK);
	}
	if (stack->timeframe.scope != SCOPE_INTERVAL) {
		record_set(&sum, F_samples, -record_number(stack, F_samples));
		record_set(&sum, F_total_ns, -record_number(stack, F_total_ns));
	}
	return aggregator_add(&rebuild->sums, &sum);
}

int profile_rebuild_put(const struct presenter_context *context, const struct record *record)
{
	struct profile_rebuild *rebuild = context->state;
	struct record sum;

	if (record_is(record, T_stack))
		return add_stack(rebuild, record);
	if (!record_is(record, T_end))
		return stack_book_read(&rebuild->book, record, add_stack, rebuild);
	for (size_t cursor = 0; aggregator_next(&rebuild->sums, &sum_type, &cursor, &sum);) {
		struct record stack = record_as(&stack_type, &sum);

		fill_frames(&stack,
			    stack_table_at(&rebuild->stacks, (u32)record_number(&sum, F_stack_id)));
		if ((s64)record_number(&stack, F_total_ns) > 0 &&
		    (s64)record_number(&stack, F_samples) >= 0)
			sink_put(context->sink, &stack);
	}
	return 0;
}

void profile_rebuild_release(void *state)
{
	struct profile_rebuild *rebuild = state;

	stack_book_clear(&rebuild->book);
	stack_table_clear(&rebuild->stacks);
	aggregator_clear(&rebuild->sums);
}
