// SPDX-License-Identifier: MIT
#include "stats/profile_stacks.h"

#include "util/text.h"

#define ENTRY_BYTES 80 /* what the maps and malloc() add to each name and stack */

/* Finds or adds a block of @size zero bytes. */
static void *find_or_add(struct stack_table *table, struct map *map, const u64 key[2],
			 struct vec *list, size_t size)
{
	void *found = map_get(map, key[0], key[1]);

	if (found || table->bytes + size + ENTRY_BYTES > MAX_STACK_BYTES)
		return found;
	table->bytes += size + ENTRY_BYTES;
	return map_find_or_add(map, key[0], key[1], list, size);
}

const char *stack_table_name(struct stack_table *table, const char *name)
{
	char short_name[LONGEST_FRAME_NAME], *copy;
	size_t size = strlen(text_format(short_name, sizeof(short_name), "%s", name)) + 1;

	copy = find_or_add(table, &table->names, (u64[]){ map_key_of(0, short_name), size }, NULL,
			   size);
	return copy ? memcpy(copy, short_name, size) : NULL;
}

u32 stack_table_add(struct stack_table *table, const struct stack *stack)
{
	size_t frame_bytes = stack->count * sizeof(*stack->frames);
	u64 key[2] = { (uintptr_t)stack->caller,
		       stack->kernel_frames << 8 | stack->marks.lock << 3 | stack->marks.gc << 2 |
			       stack->marks.in_request << 1 | stack->complete };
	struct stack *copy;

	/* Two hashes, so that no two stacks of a run have the same key. */
	for (u32 i = 0; i < stack->count; i++) {
		key[0] = key[0] * 0x9e3779b97f4a7c15ULL + (uintptr_t)stack->frames[i];
		key[1] = (key[1] ^ key[1] >> 29) * 0xbf58476d1ce4e5b9ULL + key[0];
	}
	copy = find_or_add(table, &table->by_content, key, &table->stacks,
			   sizeof(*stack) + frame_bytes);
	if (!copy)
		return NO_STACK;
	if (!copy->number) {
		memcpy(copy, stack, sizeof(*stack) + frame_bytes);
		copy->number = (u32)table->stacks.count;
	}
	return copy->number;
}

u32 stack_table_copy(struct stack_table *table, const struct stack *model,
		     const char *const *frames)
{
	union {
		struct stack stack;
		char room[sizeof(struct stack) + MAX_FRAMES * sizeof(char *)];
	} copy = { *model };
	bool fits = true;

	for (u32 i = 0; i < model->count; i++)
		fits &= !!(copy.stack.frames[i] = stack_table_name(table, frames[i]));
	if (model->caller)
		fits &= !!(copy.stack.caller = stack_table_name(table, model->caller));
	copy.stack.number = 0;
	return fits ? stack_table_add(table, &copy.stack) : NO_STACK;
}

void stack_table_clear(struct stack_table *table)
{
	vec_clear(&table->stacks, free);
	map_clear(&table->by_content, NULL);
	map_clear(&table->names, free);
	table->bytes = 0;
}
