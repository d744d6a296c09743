// SPDX-License-Identifier: MIT
/*
 * The tree view: the tables "Spawn tree", "Commands" and "Steps". It saves no records of its own;
 * its presenter builds all three from the `process` records.
 */
#include "records/labels.h"
#include "records/view.h"
#include "views/process_tree.h"

#define JOB_WIDTH 59 /* 80 columns, less the three time columns */
#define WIDE_JOB_WIDTH 160

static const struct field fields[] = {
	{ F_name, FIELD_TEXT },	      { F_outcome, FIELD_TEXT },  { F_depth, FIELD_NUMBER },
	{ F_count, FIELD_NUMBER },    { F_failed, FIELD_NUMBER }, { F_start_ns, FIELD_NUMBER },
	{ F_wall_ns, FIELD_NUMBER },  { F_own_ns, FIELD_NUMBER }, { F_most_ns, FIELD_NUMBER },
	{ F_total_ns, FIELD_NUMBER },
};

/* Adds a row to @table. Its shares are of @all_ns, the whole tree's CPU time. */
static void put_node(const struct presenter_context *context, enum type_id table, const char *name,
		     const struct tree_node *node, u64 all_ns)
{
	struct record_type type = RECORD_TYPE(table, fields);
	struct record record = {
		.type = &type,
		.timeframe = { .scope = SCOPE_TOTAL, .ns = all_ns },
		.values = { value_text(name), value_text(node->outcome), value_number(node->depth),
			    value_number(node->count), value_number(node->failed),
			    value_number(node->start_ns), value_number(node->wall_ns),
			    value_number(node->own_ns), value_number(node->most_ns),
			    value_number(node->total_ns) },
	};

	sink_put(context->sink, &record);
}

static int earliest_first(const void *first, const void *second, void *unused)
{
	const struct tree_node *a = *(void *const *)first, *b = *(void *const *)second;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->pid > b->pid) - (a->pid < b->pid);
}

/* A step that sleeps can hold a build up as much as one that runs. */
static int longest_first(const void *first, const void *second, void *unused)
{
	const struct tree_node *a = *(void *const *)first, *b = *(void *const *)second;
	u64 a_ns = max_u64(a->total_ns, a->wall_ns), b_ns = max_u64(b->total_ns, b->wall_ns);

	return (a_ns < b_ns) - (a_ns > b_ns);
}

/*
 * Pushes the @top children with the most CPU or wall time, so that they are popped in the order in
 * which they started. The other children are summed in one node, which is popped last; @rests owns
 * it.
 */
static int stack_children(struct vec *stack, struct vec *rests, struct tree_node *parent,
			  size_t top)
{
	struct vec shown = parent->children;

	vec_sort(&shown, longest_first, NULL);
	if (top && shown.count > top + 1) {
		struct tree_node *rest = vec_push_new(rests, sizeof(*rest));

		if (!rest || vec_push(stack, rest))
			return -ENOMEM;
		rest->depth = ((struct tree_node *)shown.items[0])->depth;
		while (shown.count > top)
			tree_node_add(rest, shown.items[--shown.count]);
		rest->comm = comm_of("(other)");
		*rest->outcome = '\0';
	}
	vec_sort(&shown, earliest_first, NULL);
	while (shown.count)
		if (vec_push(stack, shown.items[--shown.count]))
			return -ENOMEM;
	return 0;
}

static int put_tree(const struct presenter_context *context, struct tree_node *root, u64 all_ns)
{
	struct vec stack = { 0 }, rests = { 0 };
	int result = stack_children(&stack, &rests, root, context->top);

	while (!result && stack.count) {
		struct tree_node *node = stack.items[--stack.count];
		char name[LABEL_SIZE];

		if (node->count > 1)
			snprintf(name, sizeof(name), "%s x%llu", node->comm.text, node->count);
		else
			snprintf(name, sizeof(name), node->pid ? "%s[%llu]" : "%s[-]",
				 node->comm.text, node->pid);
		put_node(context, T_tree, node->overflow ? node->comm.text : name, node, all_ns);
		result = stack_children(&stack, &rests, node, context->top);
	}
	vec_clear(&stack, NULL);
	vec_clear(&rests, free);
	return result;
}

static int gather(const struct presenter_context *context, const struct record *record)
{
	struct process_tree *tree = context->state;
	const struct tree_process *process;
	const struct tree_node *command;
	u64 all_ns = 0;

	if (record_is(record, T_process))
		return process_tree_add(tree, record, context->wide ? WIDE_JOB_WIDTH : JOB_WIDTH);
	if (!record_is(record, T_end))
		return 0;
	if (process_tree_finish(tree))
		return -ENOMEM;
	vec_for_each(command, &tree->commands)
		all_ns += command->own_ns;
	vec_for_each(command, &tree->commands)
		put_node(context, T_command, command->comm.text, command, all_ns);
	vec_for_each(process, &tree->processes) {
		if (process->job)
			put_node(context, T_job, process->command, &process->self, all_ns);
	}
	return put_tree(context, &tree->root, all_ns);
}

// clang-format off
const struct view tree_view = {
	.name = "tree",
	.needs = NEEDS_TRACER,
	.presenter = { .state_size = sizeof(struct process_tree),
		       .put = gather,
		       .release = process_tree_clear },
	.options = LIST_OF(option_spec,
		{ "tree", 0, OPTION_VIEW, .help = "sum up as a spawn tree, and by command", .draws = true }),
	.layouts = LIST_OF(layout,
		{
			.type = T_tree, .title = "Spawn tree", .keeps_all = true,
			.columns = {
				{ "START", F_start_ns, COLUMN_LENGTH }, { "WALL", F_wall_ns, COLUMN_LENGTH },
				{ "CPU", F_own_ns, COLUMN_TIME }, { "+CHILD", F_total_ns, COLUMN_TIME },
				{ "SHARE%", F_total_ns, COLUMN_PERCENT }, { "EXIT", F_outcome, COLUMN_NOTE },
				{ "PROCESS", F_name, COLUMN_BRANCH },
			},
		}, {
			.type = T_command, .title = "Commands", .rank_by = { F_own_ns },
			.columns = {
				{ "COMMAND", F_name, COLUMN_NAME }, { "RUNS", F_count, COLUMN_COUNT },
				{ "FAILED", F_failed, COLUMN_COUNT }, { "CPU", F_own_ns, COLUMN_TIME },
				{ "SHARE%", F_own_ns, COLUMN_PERCENT }, { "MOST", F_most_ns, COLUMN_LENGTH },
				{ "WALL", F_wall_ns, COLUMN_TIME },
			},
		}, {
			.type = T_job, .title = "Steps", .rank_by = { F_wall_ns },
			.columns = {
				{ "START", F_start_ns, COLUMN_LENGTH }, { "WALL", F_wall_ns, COLUMN_LENGTH },
				{ "+CHILD", F_total_ns, COLUMN_TIME }, { "COMMAND", F_name, COLUMN_TAIL },
			},
		}),
};
// clang-format on
