// SPDX-License-Identifier: MIT
#include "views/family.h"

#include <string.h>

#include "stats/compact.h"
#include "util/command_line.h"
#include "views/fields.h"

#define MAX_RELATIVES 50000UL
#define CROWD_ID (~0ULL) /* of the made-up parent of those that come after them */

static u64 likeness(const struct kin *kin)
{
	return map_key_of(map_key_of(0, kin->comm.text), kin->outcome);
}

/* One stands for all that share a name and an outcome. */
static int add_to_crowd(struct family *family, struct kin self)
{
	struct relative *crowd =
		map_need(&family->by_id, CROWD_ID, 0, &family->relatives, sizeof(*crowd));
	struct relative *like;

	if (family->likes >= MAX_EXITED_GROUPS &&
	    !map_get(&family->by_id, CROWD_ID, likeness(&self))) {
		self.comm = comm_of("(other)");
		*self.outcome = '\0';
	}
	like = map_need(&family->by_id, CROWD_ID, likeness(&self), &family->relatives,
			sizeof(*like));
	if (!crowd || !like)
		return -ENOMEM;
	if (!crowd->self.count)
		crowd->self = (struct kin){ comm_of("(folded)"), .count = 1,
					    .start_ns = self.start_ns, .crowd = true };
	family->likes += !like->self.count;
	like->parent_id = CROWD_ID;
	kin_add(&like->self, &self);
	return 0;
}

int family_add(struct family *family, const struct record *process, int command_width)
{
	const struct value *argv = record_get(process, "argv");
	u64 id = record_number(process, "proc_id"), own_ns = record_number(process, "oncpu_ns");
	struct relative *relative;
	struct kin self = {
		.comm = comm_of(record_text(process, "comm")),
		.pid = record_number(process, "pid"),
		.count = 1,
		.failed = record_number(process, "status") || record_has(process, "signal"),
		.start_ns = record_number(process, "start_ns"),
		.wall_ns = record_number(process, "wall_ns"),
		.own_ns = own_ns,
		.most_ns = own_ns,
		.total_ns = own_ns,
	};

	outcome_note(process, self.outcome);
	/* Parents, and what is still running, come last. The tree would fall apart without them. */
	if (family->relatives.count >= (*self.outcome ? MAX_RELATIVES : 2 * MAX_RELATIVES) &&
	    !map_get(&family->parents, id, 0))
		return add_to_crowd(family, self);
	relative = map_need(&family->by_id, id, 0, &family->relatives, sizeof(*relative));
	if (!relative || relative->self.count)
		return relative ? 0 : -ENOMEM;
	relative->self = self;
	relative->parent_id = record_number(process, "parent_id");
	if (argv->state == VALUE_SET) {
		relative->command = command_line_keep_end(argv->texts, argv->number,
							  record_number(process, "argv_truncated"),
							  command_width);
		if (!relative->command)
			return -ENOMEM;
	}
	return map_put(&family->parents, relative->parent_id, 0, family);
}

void kin_add(struct kin *sum, const struct kin *more)
{
	if (!sum->count) {
		sum->comm = more->comm;
		memcpy(sum->outcome, more->outcome, sizeof(sum->outcome));
		sum->pid = more->pid;
		sum->crowd = more->crowd;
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

/* Lists everyone after their parent. A chain of forks can be too long to recurse over. */
static int order_by_descent(const struct family *family, struct vec *order)
{
	struct relative *relative;
	int result = 0;

	vec_for_each(relative, &family->relatives) {
		relative->parent = map_get(&family->by_id, relative->parent_id, 0);
		if (!relative->parent) {
			result |= vec_push(order, relative);
			continue;
		}
		relative->next_sibling = relative->parent->first_child;
		relative->parent->first_child = relative;
	}
	vec_for_each(relative, order) {
		for (struct relative *child = relative->first_child; child;
		     child = child->next_sibling)
			result |= vec_push(order, child);
	}
	return result;
}

/* Children of like siblings are siblings too. */
static int fold(struct family *family, struct relative *relative)
{
	const struct kin *self = &relative->self;
	struct kin *above = relative->parent ? relative->parent->kin : &family->root;
	struct kin *command;

	relative->kin = map_need(&family->kin_by_place, (uintptr_t)above, likeness(self),
				 &above->children, sizeof(struct kin));
	if (!relative->kin)
		return -ENOMEM;
	relative->kin->depth = relative->parent ? above->depth + 1 : 0;
	kin_add(relative->kin, self);
	if (self->crowd)
		return 0;
	command = map_need(&family->commands_by_name, self->comm.words[0], self->comm.words[1],
			   &family->commands, sizeof(*command));
	if (!command)
		return -ENOMEM;
	kin_add(command, self);
	/* Siblings come one after another. */
	for (struct relative *up = relative->parent;
	     command->last_parent == relative->parent && up && !up->repeats; up = up->parent)
		up->repeats = true;
	command->last_parent = relative->parent;
	return 0;
}

int family_settle(struct family *family)
{
	struct relative *relative;
	struct vec order = { 0 };
	int result = order_by_descent(family, &order);

	for (size_t at = order.count; at--;) {
		struct relative *parent;

		relative = order.items[at];
		parent = relative->parent;
		if (parent)
			parent->self.total_ns += relative->self.total_ns;
	}
	vec_for_each(relative, &order)
		result = result ? result : fold(family, relative);
	vec_for_each(relative, &order) {
		bool within = relative->parent && relative->parent->within_step;

		relative->step = !within && relative->command && !relative->repeats;
		relative->within_step = within || relative->step;
	}
	vec_clear(&order, NULL);
	return result;
}

static void kin_free(void *item)
{
	vec_clear(&((struct kin *)item)->children, NULL);
	free(item);
}

static void relative_free(void *item)
{
	free(((struct relative *)item)->command);
	free(item);
}

void family_clear(struct family *family)
{
	vec_clear(&family->relatives, relative_free);
	map_clear(&family->by_id, NULL);
	vec_clear(&family->root.children, NULL);
	map_clear(&family->kin_by_place, kin_free);
	map_clear(&family->parents, NULL);
	vec_clear(&family->commands, free);
	map_clear(&family->commands_by_name, NULL);
}
