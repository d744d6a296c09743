// SPDX-License-Identifier: MIT
#include "stats/profile_thinning.h"

#define IN_USE (1ULL << 62)
#define RENUMBERED                                                                     \
	(1U << 31) /* keeps a new number apart from the old ones that have yet to move \
		    */

struct candidate {
	u64 weight;
	u64 rows;
	u32 number;
};

bool profile_is_crowded(const struct ledger *ledger)
{
	return ledger->stacks.bytes > MAX_STACK_BYTES / 4 * 3 ||
	       ledger->aggregates[VIEW_PROFILE].entries.count > MAX_PROFILE_ROWS / 4 * 3;
}

static int heaviest_first(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

static void weigh(struct candidate *candidates, const struct ledger *ledger,
		  const struct vec *in_use)
{
	const struct aggregate_entry *entry;
	const u32 *number;

	for (u32 at = 0; at <= ledger->stacks.stacks.count; at++)
		candidates[at].number = at;
	vec_for_each(entry, &ledger->aggregates[VIEW_PROFILE].entries) {
		struct candidate *candidate = &candidates[profile_stack(entry->key.dimension)];

		candidate->weight += entry_sums(entry, true)[PROFILE_NS];
		candidate->weight |= entry->changed ? IN_USE : 0;
		candidate->rows++;
	}
	vec_for_each(number, in_use)
		candidates[*number].weight |= IN_USE;
}

static u32 copy_last_frame(struct stack_table *table, const struct stack *stack)
{
	struct stack last = { .marks = stack->marks,
			      .count = 1,
			      .kernel_frames = !!stack->kernel_frames,
			      .caller = stack->caller };

	return stack->count ? stack_table_copy(table, &last, stack->frames + stack->count - 1) :
			      NO_STACK;
}

/* Fills a quarter of the room with whole stacks, and then a quarter with short ones. */
static void copy_heaviest(struct stack_table *to, const struct stack_table *from,
			  const struct candidate *candidates, u32 *numbers)
{
	u64 rows = 0;

	for (size_t i = 0; i < from->stacks.count; i++) {
		const struct stack *stack = stack_table_at(from, candidates[i].number);
		u64 quarters =
			max_u64(4 * to->bytes / MAX_STACK_BYTES, 4 * rows / MAX_PROFILE_ROWS);
		size_t before = to->stacks.count;

		if (quarters >= 2)
			return;
		numbers[stack->number] = quarters ? copy_last_frame(to, stack) :
						    stack_table_copy(to, stack, stack->frames);
		rows += to->stacks.count > before ? candidates[i].rows : 0;
	}
}

static int mark_new_number(void *numbers, struct aggregate_key *key)
{
	key->dimension =
		profile_dimension(profile_activity(key->dimension),
				  ((u32 *)numbers)[profile_stack(key->dimension)] | RENUMBERED);
	return 0;
}

static int drop_mark(void *unused, struct aggregate_key *key)
{
	key->dimension &= ~profile_dimension(0, RENUMBERED);
	return 0;
}

int profile_thin(struct ledger *ledger, const struct vec *in_use)
{
	size_t count = ledger->stacks.stacks.count;
	struct stack_table thinned = { .generation = ledger->stacks.generation + 1 };
	struct candidate *candidates = calloc(count + 1, sizeof(*candidates));
	u32 *numbers = calloc(count + 1, sizeof(*numbers)), *number;
	int result = candidates && numbers ? 0 : -ENOMEM;

	if (!result) {
		weigh(candidates, ledger, in_use);
		qsort(candidates + 1, count, sizeof(*candidates), heaviest_first);
		copy_heaviest(&thinned, &ledger->stacks, candidates + 1, numbers);
		stack_table_clear(&ledger->stacks);
		ledger->stacks = thinned;
		vec_for_each(number, in_use)
			*number = numbers[*number];
		if (ledger->recent_samples)
			ledger->recent_samples->count = 0;
		result = aggregate_rekey(&ledger->aggregates[VIEW_PROFILE], mark_new_number,
					 numbers);
	}
	free(candidates);
	free(numbers);
	return result ? result :
			aggregate_rekey(&ledger->aggregates[VIEW_PROFILE], drop_mark, NULL);
}
