// SPDX-License-Identifier: MIT
#include "records/profile_parts.h"

#define MAX_DEFINED (1 << 20)

// clang-format off
#define ACTIVITY_FIELDS \
	PROCESS_FIELDS(F_pid, F_proc_id, F_comm, ROLE_MEMBER), KEY_FIELD(F_tid), { F_thread_comm, FIELD_TEXT }, \
	NAME_FIELD(F_state), NAME_FIELD(F_reason), NAME_FIELD(F_syscall), { F_idle, FIELD_FLAG }
#define FRAME_FIELDS \
	{ F_frames, FIELD_LIST }, { F_kernel_frames }, { F_caller, FIELD_TEXT }, { F_complete, FIELD_FLAG }
#define MARK_FIELDS { F_wchan, FIELD_TEXT }, { F_gc, FIELD_FLAG }, { F_in_request, FIELD_FLAG }

static const struct field stack_fields[] = {
	ACTIVITY_FIELDS, FRAME_FIELDS, { F_samples }, { F_total_ns }, { F_peer, FIELD_FLAG }, MARK_FIELDS,
};
static const struct field frames_fields[] = { { F_stack_id }, { F_generation }, FRAME_FIELDS, MARK_FIELDS };
static const struct field samples_fields[] = {
	ACTIVITY_FIELDS, { F_peer, FIELD_FLAG }, { F_stack_ids, FIELD_NUMBERS },
	{ F_counts, FIELD_NUMBERS }, { F_times_ns, FIELD_NUMBERS },
};
// clang-format on

const struct record_type stack_type = RECORD_TYPE(T_stack, stack_fields);
const struct record_type frames_type = RECORD_TYPE(T_frames, frames_fields, .defines = true);
const struct record_type samples_type =
	RECORD_TYPE(T_samples, samples_fields, .scoped = true, .momentary = true);

void fill_frames(struct record *record, const struct stack *stack)
{
	struct stack_marks marks = stack ? stack->marks : (struct stack_marks){ 0 };
	const struct value absent = { VALUE_ABSENT };

	record_set(record, F_frames,
		   stack ? value_list(stack->frames, stack->count) : value_list(NULL, 0));
	record_set(record, F_kernel_frames, stack ? stack->kernel_frames : 0);
	record_set(record, F_caller, stack ? stack->caller : NULL);
	record_set(record, F_complete, stack && stack->complete);
	record_set(record, F_wchan,
		   marks.lock ? value_text(runtime_lock_name(marks.lock)) : absent);
	record_set(record, F_gc, marks.gc ? value_number(true) : absent);
	record_set(record, F_in_request, marks.in_request ? value_number(true) : absent);
}

u32 keep_frames(struct stack_table *table, const struct record *record)
{
	const struct value *frames = record_get(record, F_frames);
	u32 count = (u32)min_u64(frames->number, MAX_FRAMES); /* only an edited file has more */
	struct stack model = {
		.marks = { runtime_lock_named(record_get(record, F_wchan)->text),
			   record_number(record, F_gc), record_number(record, F_in_request) },
		.count = count,
		.kernel_frames = (u32)min_u64(record_number(record, F_kernel_frames), count),
		.complete = record_number(record, F_complete),
		.caller = record_get(record, F_caller)->text
	};

	return count ? stack_table_copy(table, &model, frames->texts + frames->number - count) :
		       NO_STACK;
}

static int define(struct stack_book *book, const struct record *frames)
{
	uintptr_t number;

	if (record_number(frames, F_generation) != book->table.generation) {
		stack_book_clear(book);
		book->table.generation = record_number(frames, F_generation);
	}
	number = keep_frames(&book->table, frames);
	if (number == NO_STACK || book->numbers.count >= MAX_DEFINED)
		return 0;
	return map_put(&book->numbers, record_number(frames, F_stack_id), 0, (void *)number);
}

int stack_book_read(struct stack_book *book, const struct record *record,
		    int (*take)(void *context, const struct record *stack), void *context)
{
	const struct value *ids, *counts, *times;
	struct record stack;
	int result = 0;

	if (record_is(record, T_start))
		stack_book_clear(book);
	if (record_is(record, T_frames))
		return define(book, record);
	if (!record_is(record, T_samples))
		return 0;
	ids = record_get(record, F_stack_ids);
	counts = record_get(record, F_counts);
	times = record_get(record, F_times_ns);
	stack = record_as(&stack_type, record);
	stack.timeframe = record->timeframe;
	for (size_t i = 0;
	     !result && i < min_u64(ids->number, min_u64(counts->number, times->number)); i++) {
		fill_frames(&stack, stack_table_at(&book->table,
						   (u32)(uintptr_t)map_get(&book->numbers,
									   ids->counts[i], 0)));
		record_set(&stack, F_samples, counts->counts[i]);
		record_set(&stack, F_total_ns, times->counts[i]);
		result = take(context, &stack);
	}
	return result;
}

void stack_book_clear(struct stack_book *book)
{
	stack_table_clear(&book->table);
	map_clear(&book->numbers, NULL);
}
