// SPDX-License-Identifier: MIT
#include "views/process_tree.h"

#include <string.h>

#include "stats/compact.h"
#include "util/command_line.h"
#include "views/fields.h"

/* Processes past this limit are added up under a made-up parent, which has OVERFLOW_ID. */
#define MAX_PROCESSES 50000UL
#define OVERFLOW_ID (~0ULL)

static u64 sibling_key(const struct tree_node *node)
{
	return map_key_of(map_key_of(0, node->comm.text), node->outcome);
}

/* Adds a process that is past the limit to the group with its name and outcome. */
static int add_to_overflow(struct process_tree *tree, struct tree_node self)
{
	struct tree_process *overflow =
		map_find_or_add(&tree->by_id, OVERFLOW_ID, 0, &tree->processes, sizeof(*overflow));
	struct tree_process *group;

	if (tree->overflow_groups >= MAX_ROLLUPS &&
	    !map_get(&tree->by_id, OVERFLOW_ID, sibling_key(&self))) {
		self.comm = comm_of("(other)");
		*self.outcome = '\0';
	}
	group = map_find_or_add(&tree->by_id, OVERFLOW_ID, sibling_key(&self), &tree->processes,
				sizeof(*group));
	if (!overflow || !group)
		return -ENOMEM;
	if (!overflow->self.count)
		overflow->self = (struct tree_node){ .comm = comm_of("(folded)"),
						     .count = 1,
						     .start_ns = self.start_ns,
						     .overflow = true };
	tree->overflow_groups += !group->self.count;
	group->parent_id = OVERFLOW_ID;
	tree_node_add(&group->self, &self);
	return 0;
}

int process_tree_add(struct process_tree *tree, const struct record *record, int command_width)
{
	const struct value *argv = record_get(record, F_argv);
	u64 id = record_number(record, F_proc_id), own_ns = record_number(record, F_oncpu_ns);
	struct tree_process *process;
	struct tree_node self = {
		.comm = comm_of(record_text(record, F_comm)),
		.pid = record_number(record, F_pid),
		.count = 1,
		.failed = record_number(record, F_status) || record_has(record, F_signal),
		.start_ns = record_number(record, F_start_ns),
		.wall_ns = record_number(record, F_wall_ns),
		.own_ns = own_ns,
		.most_ns = own_ns,
		.total_ns = own_ns,
	};

	outcome_note(record, self.outcome);
	/*
	 * The records of parents and of processes that are still running come last, and the tree
	 * would fall apart without them. So known parents are always kept, and running processes
	 * have a higher limit.
	 */
	if (tree->processes.count >= (*self.outcome ? MAX_PROCESSES : 2 * MAX_PROCESSES) &&
	    !map_get(&tree->parents, id, 0))
		return add_to_overflow(tree, self);
	process = map_find_or_add(&tree->by_id, id, 0, &tree->processes, sizeof(*process));
	if (!process || process->self.count)
		return process ? 0 : -ENOMEM;
	process->self = self;
	process->parent_id = record_number(record, F_parent_id);
	if (argv->state == VALUE_SET) {
		process->command = command_line_keep_end(argv->texts, argv->number,
							 record_number(record, F_argv_truncated),
							 command_width);
		if (!process->command)
			return -ENOMEM;
	}
	return map_put(&tree->parents, process->parent_id, 0, tree);
}

void tree_node_add(struct tree_node *sum, const struct tree_node *more)
{
	if (!sum->count) {
		sum->comm = more->comm;
		memcpy(sum->outcome, more->outcome, sizeof(sum->outcome));
		sum->pid = more->pid;
		sum->overflow = more->overflow;
		sum->start_ns = more->start_ns;
	}
	sum->count += more->count;
	sum->failed += more->failed;
	sum->start_ns = min_u64(sum->start_ns, more->start_ns);
	sum->wall_ns += more->wall_ns;
	sum->own_ns += more->own_ns;
	sum->most_ns = max_u64(sum->most_ns, more->most_ns);
	sum->total_ns += more->total_ns;
}

/* Lists the processes breadth first, as a chain of forks can be too long for recursion. */
static int order_by_descent(const struct process_tree *tree, struct vec *order)
{
	struct tree_process *process;

	vec_for_each(process, &tree->processes) {
		process->parent = map_get(&tree->by_id, process->parent_id, 0);
		if (process->parent) {
			process->next_sibling = process->parent->first_child;
			process->parent->first_child = process;
		} else if (vec_push(order, process)) {
			return -ENOMEM;
		}
	}
	for (size_t at = 0; at < order->count; at++) {
		process = order->items[at];
		for (process = process->first_child; process; process = process->next_sibling)
			if (vec_push(order, process))
				return -ENOMEM;
	}
	return 0;
}

/*
 * Adds @process to the node for its name and outcome, and to the sum for its command. The children
 * of merged siblings count as siblings too.
 */
static int merge_siblings(struct process_tree *tree, struct tree_process *process)
{
	const struct tree_node *self = &process->self;
	struct tree_node *above = process->parent ? process->parent->node : &tree->root;
	struct tree_node *command;

	process->node = map_find_or_add(&tree->nodes, (uintptr_t)above, sibling_key(self),
					&above->children, sizeof(struct tree_node));
	if (!process->node)
		return -ENOMEM;
	process->node->depth = process->parent ? above->depth + 1 : 0;
	tree_node_add(process->node, self);
	if (self->overflow)
		return 0;
	command = map_find_or_add(&tree->commands_by_name, self->comm.words[0], self->comm.words[1],
				  &tree->commands, sizeof(*command));
	if (!command)
		return -ENOMEM;
	tree_node_add(command, self);
	/* Siblings are visited in a row, so the same parent twice has repeated this command. */
	for (struct tree_process *up = process->parent;
	     command->last_parent == process->parent && up && !up->repeats; up = up->parent)
		up->repeats = true;
	command->last_parent = process->parent;
	return 0;
}

int process_tree_finish(struct process_tree *tree)
{
	struct tree_process *process;
	struct vec order = { 0 };
	int result = order_by_descent(tree, &order);

	for (size_t at = order.count; at--;) {
		process = order.items[at];
		if (process->parent)
			process->parent->self.total_ns += process->self.total_ns;
	}
	for (size_t at = 0; !result && at < order.count; at++)
		result = merge_siblings(tree, order.items[at]);
	vec_for_each(process, &order) {
		bool within = process->parent && process->parent->within_job;

		process->job = !within && process->command && !process->repeats;
		process->within_job = within || process->job;
	}
	vec_clear(&order, NULL);
	return result;
}

static void node_free(void *item)
{
	vec_clear(&((struct tree_node *)item)->children, NULL);
	free(item);
}

static void process_free(void *item)
{
	free(((struct tree_process *)item)->command);
	free(item);
}

void process_tree_clear(void *state)
{
	struct process_tree *tree = state;

	vec_clear(&tree->processes, process_free);
	map_clear(&tree->by_id, NULL);
	vec_clear(&tree->root.children, NULL);
	map_clear(&tree->nodes, node_free);
	map_clear(&tree->parents, NULL);
	vec_clear(&tree->commands, free);
	map_clear(&tree->commands_by_name, NULL);
}
