// SPDX-License-Identifier: MIT
#include "reports/html/flames.h"

#include "reports/phrases.h"
#include "stats/call_tree.h"

static int add_call(struct flame *flame, const struct record *record)
{
	const struct value *stack = record_get(record, F_stack);
	struct named_frame path[MAX_CALL_DEPTH];
	struct flame_frame *frame;

	if (!stack->number || stack->number > MAX_CALL_DEPTH)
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

static int add_stack(struct flame *flame, const struct record *record, unsigned int extras)
{
	struct stack_path path;

	stack_path_of(&path, record, WITH_OWNER | extras);
	return flame_add(flame, path.frames, path.count, record_number(record, F_total_ns)) ?
		       0 :
		       -ENOMEM;
}

int flames_add(struct flames *flames, const struct record *record)
{
	if (record_is(record, T_call))
		return add_call(&flames->calls, record);
	if (!record_is(record, T_stack))
		return 0;
	if (add_stack(&flames->stacks[GRAPH_ALL], record, WITH_ACTIVITY_LAST))
		return -ENOMEM;
	if (stack_is_running(record))
		return add_stack(&flames->stacks[GRAPH_RUNNING], record, 0);
	flames->held_up_ns += record_number(record, F_idle) ? 0 : record_number(record, F_total_ns);
	return add_stack(&flames->stacks[GRAPH_BLOCKED], record, WITH_ACTIVITY_FIRST);
}

static void draw_stacks(FILE *file, struct flames *flames)
{
	static const char *const names[GRAPHS] = { "Running", "Blocked", "All" };
	enum stack_graph first = flames->stacks[GRAPH_RUNNING].total_ns > flames->held_up_ns ?
					 GRAPH_RUNNING :
					 GRAPH_BLOCKED;
	char length[DURATION_SIZE], label[2 * DURATION_SIZE];

	fputs("<h2>Flame graphs</h2>\n<div class=graphs>\n", file);
	for (enum stack_graph graph = 0; graph < GRAPHS; graph++) {
		snprintf(label, sizeof(label), "%s %s", names[graph],
			 duration_format(length, flames->stacks[graph].total_ns));
		flame_draw_choice(file, graph, label, graph == first);
	}
	for (enum stack_graph graph = 0; graph < GRAPHS; graph++) {
		fputs("<section>\n", file);
		if (graph == GRAPH_BLOCKED)
			fputs("<p class=legend>All time off a CPU, by activity, idle time included.</p>\n",
			      file);
		flame_draw(file, &flames->stacks[graph], NULL);
		fputs("</section>\n", file);
	}
	fputs("</div>\n", file);
}

void flames_draw(FILE *file, struct flames *flames)
{
	if (flames->stacks[GRAPH_ALL].total_ns)
		draw_stacks(file, flames);
	if (!flames->calls.total_ns)
		return;
	fputs("<h2>Flame graph</h2>\n<div class=graphs>\n", file);
	flame_draw(file, &flames->calls, NULL);
	fputs("</div>\n", file);
}

void flames_clear(struct flames *flames)
{
	flame_clear(&flames->calls);
	for (enum stack_graph graph = 0; graph < GRAPHS; graph++)
		flame_clear(&flames->stacks[graph]);
}
