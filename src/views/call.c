// SPDX-License-Identifier: MIT
/*
 * The `call` record: a node of the call tree. Each follows its parent, the heaviest sibling first.
 */
#include <string.h>

#include "records/framing.h"
#include "records/labels.h"
#include "views/fields.h"

#define LABEL_LENGTH 52 /* the room on a line beside the figures and " [k]" */
#define SHORTEST_LABEL 24
#define WIDE_LENGTH 400
#define MAX_KERNEL_DEPTH 50

static const struct field fields[] = {
	{ F_stack, FIELD_LIST },      { F_in_kernel, FIELD_FLAG }, { F_calls, FIELD_NUMBER },
	{ F_total_ns, FIELD_NUMBER }, { F_self_ns, FIELD_NUMBER }, { F_overhead_ns, FIELD_NUMBER },
};

static const struct field row_fields[] = {
	{ F_name, FIELD_TEXT },	      { F_depth, FIELD_NUMBER },   { F_calls, FIELD_NUMBER },
	{ F_total_ns, FIELD_NUMBER }, { F_self_ns, FIELD_NUMBER },
};

static const struct record_type type = RECORD_TYPE(T_call, fields);
static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

/* @names is the path from the root down to @node, which is @depth long. */
static void put_node(const struct view_context *context, const struct call_node *node,
		     const char *const *names, size_t depth)
{
	struct record record = { &type };
	u64 self_ns = node->total_ns;
	const struct call_node *child;

	record_set(&record, F_stack, value_list(names, depth));
	record_set(&record, F_in_kernel, node->callee->in_kernel);
	record_set(&record, F_calls, node->calls);
	record_set(&record, F_total_ns, node->total_ns);
	record_set(
		&record, F_overhead_ns,
		value_if(!node->callee->in_kernel, ledger_cost_ns(context->ledger, node->traps)));
	vec_for_each(child, &node->children)
		self_ns -= child->total_ns;
	record_set(&record, F_self_ns, self_ns);
	sink_put(context->sink, &record);
}

/* Pushes the children that were called, so that the heaviest comes off the stack first. */
static int push_children(struct vec *stack, const struct call_node *node)
{
	size_t before = stack->count;
	struct call_node *child;

	vec_for_each(child, &node->children) {
		if (child->calls && vec_push(stack, child))
			return -ENOMEM;
	}
	if (stack->count > before)
		vec_sort_by((&(struct vec){ stack->items + before, stack->count - before }),
			    struct call_node, total_ns, vec_ascending);
	return 0;
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const char *names[MAX_CALL_DEPTH];
	struct vec stack = { 0 };
	int result = timeframe.scope == SCOPE_TOTAL ?
			     push_children(&stack, &context->ledger->calls.top) :
			     0;

	while (!result && stack.count) {
		const struct call_node *node = stack.items[--stack.count];

		names[node->depth - 1] = node->callee->name;
		put_node(context, node, names, node->depth);
		result = push_children(&stack, node);
	}
	vec_clear(&stack, NULL);
	return result;
}

/* The siblings at one depth that have been seen, and the sums of those past --top. */
struct level {
	u64 seen;
	u64 calls;
	u64 total_ns;
};

struct rows {
	struct level levels[MAX_CALL_DEPTH];
	size_t depth; /* how many levels are in use */
	bool any;
	bool any_starred;
};

static void put_row(const struct presenter_context *context, const char *name, size_t depth,
		    struct level sums, struct value self)
{
	struct record row = {
		.type = &row_type,
		.values = { value_text(name), value_number(depth), value_number(sums.calls),
			    value_number(sums.total_ns), self },
	};

	sink_put(context->sink, &row);
}

static bool is_past_top(const struct presenter_context *context, const struct level *level)
{
	return context->top && level->seen > context->top;
}

static void close_levels(const struct presenter_context *context, size_t kept)
{
	struct rows *rows = context->state;

	while (rows->depth > kept) {
		struct level *level = &rows->levels[--rows->depth];
		char name[LABEL_SIZE];

		snprintf(name, sizeof(name), "(%llu more; --top 0 shows all)",
			 sat_sub(level->seen, context->top));
		if (is_past_top(context, level))
			put_row(context, name, rows->depth, *level, value_null());
		*level = (struct level){ 0 };
	}
}

static int make_rows(const struct presenter_context *context, const struct record *record)
{
	const struct value *stack = record_find(record, F_stack);
	struct rows *rows = context->state;
	char name[WIDE_LENGTH + 8];
	struct level own, *level;

	if (record_is(record, T_end)) {
		close_levels(context, 0);
		if (!rows->any)
			put_remark(
				context,
				end_is_rebuilt(record) ?
					"The call tree is saved only at a run's end, so this report has none." :
					"No call of the tree's functions was seen.");
		if (rows->any_starred)
			put_remark(context, OVERHEAD_NOTE);
	}
	if (!record_is(record, T_call) || !stack->number ||
	    stack->number > min_u64(rows->depth + 1, MAX_CALL_DEPTH))
		return 0;
	if (stack->number > rows->depth && rows->depth &&
	    is_past_top(context, &rows->levels[rows->depth - 1]))
		return 0;
	close_levels(context, stack->number);
	own = (struct level){ 0, record_number(record, F_calls),
			      record_number(record, F_total_ns) };
	rows->any = true;
	rows->depth = stack->number;
	level = &rows->levels[rows->depth - 1];
	level->seen++;
	if (is_past_top(context, level)) {
		level->calls += own.calls;
		level->total_ns += own.total_ns;
		return 0;
	}
	shorten_function(
		name,
		context->wide ? WIDE_LENGTH :
				max_u64(sat_sub(LABEL_LENGTH + 2, 2 * rows->depth), SHORTEST_LABEL),
		stack->texts[rows->depth - 1]);
	stpcpy(name + strlen(name), record_number(record, F_in_kernel) ? " [k]" : "");
	if (is_mostly_overhead(record)) {
		stpcpy(name + strlen(name), " *");
		rows->any_starred = true;
	}
	put_row(context, name, rows->depth - 1, own, *record_get(record, F_self_ns));
	return 0;
}

static int check(const struct config *config, struct error *error)
{
	const struct view_settings *given = &config->settings;

	if (!config_has_view(config, VIEW_CALL) &&
	    (given->kernel_depth || given->min_ns || given->roots.count || given->hides.count))
		return error_set(
			error, -EINVAL, "add --calls",
			"-K, --min-time, --root and --hide shape a call tree, and there is none");
	if (given->kernel_depth > MAX_KERNEL_DEPTH)
		return error_set(error, -EINVAL, "give 50 or less",
				 "-K %llu: deeper than the kernel follows calls",
				 given->kernel_depth);
	return 0;
}

// clang-format off
const struct view call_view = {
	.name = "call",
	.check = check,
	.needs = NEEDS_TRACER | NEEDS_CALL_PATHS,

	.put_records = put_records,
	.types = { &type },
	.presenter = { sizeof(struct rows), make_rows },
	.options = LIST_OF(option_spec,
		{ "calls", 0, OPTION_VIEW, .help = "draw a call tree, of -f's functions or of all" },
		{ "kernel-depth", 'K', OPTION_COUNT, SETTING(kernel_depth), "N",
		  "go on into the kernel, N calls deep" },
		{ "min-time", 0, OPTION_LENGTH, SETTING(min_ns), "TIME", "leave out shorter calls" },
		{ "root", 0, OPTION_LIST, SETTING(roots), "GLOB[@OBJ]", "draw only what lies under these" },
		{ "hide", 0, OPTION_LIST, SETTING(hides), "GLOB[@OBJ]",
		  "leave out these, and what lies under them" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_row, .title = "Call tree", .keeps_all = true,
			.columns = {
				{ "TOTAL", F_total_ns, COLUMN_LENGTH }, { "SELF", F_self_ns, COLUMN_LENGTH },
				{ "CALLS", F_calls, COLUMN_COUNT }, { "FUNCTION", F_name, COLUMN_BRANCH },
			},
		},
		REMARKS()),
	.metrics = LIST_OF(metric,
		{ "tree_calls_total", T_call, F_calls,
		  "Calls in the call tree.", { { "function", F_stack } } },
		{ "tree_self_seconds_total", T_call, F_self_ns,
		  "Time in the call tree, less callees'.", { { "function", F_stack } } }),
};
// clang-format on
