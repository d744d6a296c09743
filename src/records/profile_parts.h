/* SPDX-License-Identifier: MIT */
/*
 * The profile's records. A `stack` record is one stack's time in the whole run. An interval saves
 * the same in less room: a `frames` record gives a stack a number once, and a `samples` record has
 * the numbers and the times of one owner's stacks in one activity.
 */
#pragma once

#include "records/record.h"
#include "stats/profile_stacks.h"

extern const struct record_type stack_type, frames_type, samples_type;

/* Sets the fields that `stack` and `frames` records share. @stack may be NULL. */
void fill_frames(struct record *record, const struct stack *stack);

/* Adds the stack of such a record to @table, and returns its number or NO_STACK. */
u32 keep_frames(struct stack_table *table, const struct record *record);

/* The stacks that a run has defined so far. All zeros has none. */
struct stack_book {
	struct stack_table table;
	struct map numbers; /* the table's, by stack_id */
};

/*
 * Takes each record of a run. For each stack of a `samples` record, calls @take with a `stack`
 * record that has the interval for its timeframe. Returns 0, -ENOMEM, or a failure of @take.
 */
int stack_book_read(struct stack_book *book, const struct record *record,
		    int (*take)(void *context, const struct record *stack), void *context);

void stack_book_clear(struct stack_book *book);
