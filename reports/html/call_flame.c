// SPDX-License-Identifier: MIT
/* The page's flame graph of the call tree. */
#include "reports/html/flame.h"
#include "reports/html/section.h"
#include "stats/call_tree.h"

static int add(void *flame, const struct record *record)
{
	const struct value *stack = record_find(record, F_stack);
	struct named_frame path[MAX_CALL_DEPTH];
	struct flame_frame *frame;

	if (!record_is(record, T_call) || !stack->number || stack->number > MAX_CALL_DEPTH)
		return 0;
	/* Only the last frame is new, because a call's record follows its parent's. */
	for (size_t i = 0; i < stack->number; i++)
		path[i] =
			(struct named_frame){ stack->texts[i], record_number(record, F_in_kernel) };
	frame = flame_add(flame, path, stack->number, record_number(record, F_self_ns));
	if (frame)
		frame->calls = value_number(frame->calls.number + record_number(record, F_calls));
	return frame ? 0 : -ENOMEM;
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	if (!((struct flame *)state)->total_ns)
		return;
	fputs("<h2>Flame graph</h2>\n<div class=graphs>\n", file);
	flame_draw(file, state, NULL);
	fputs("</div>\n", file);
}

const struct section tree_flame_section = { sizeof(struct flame), add, draw, flame_clear };
