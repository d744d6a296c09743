// SPDX-License-Identifier: MIT
#include "stats/group.h"

#include "util/text.h"

const char *const group_kind_names[GROUP_KINDS] = {
	[GROUP_COMMAND] = "command",	 [GROUP_KERNEL] = "kernel", [GROUP_UNIT] = "unit",
	[GROUP_CONTAINER] = "container", [GROUP_POD] = "pod",	    [GROUP_REST] = "rest",
};

struct group *group_find(const struct group_table *table, const char *name)
{
	return map_get(&table->by_name, map_key_of(0, name), 0);
}

/* Only a command can be called "(kernel)" or "(other)" by mistake, and it must not take the name.
 */
static bool is_taken(const struct group_table *table, enum group_kind kind, const char *name)
{
	const struct group *group = group_find(table, name);

	return group ? group->kind != kind :
		       kind != GROUP_KERNEL && kind != GROUP_REST &&
			       text_lists(KERNEL_NAME " " EXITED_NAME " " OTHER_NAME, name,
					  strlen(name));
}

struct group *group_named(struct group_table *table, enum group_kind kind, const char *name)
{
	char unique[GROUP_NAME_SIZE];
	struct group *group;

	text_format(unique, sizeof(unique), "%s", name);
	if (is_taken(table, kind, unique))
		text_format(unique, sizeof(unique), "%s (%s)", name, group_kind_names[kind]);
	group = group_find(table, unique);
	if (group)
		return group;
	if (table->all.count >= MAX_GROUPS && kind != GROUP_REST) {
		kind = GROUP_REST;
		stpcpy(unique, OTHER_NAME);
	}
	group = map_find_or_add(&table->by_name, map_key_of(0, unique), 0, &table->all,
				sizeof(*group));
	if (!group)
		return NULL;
	group->owner.group = group;
	group->kind = kind;
	stpcpy(group->name, unique);
	return group;
}

void group_figures_add(struct group_figures *sum, const struct group_figures *more)
{
	for (size_t i = 0; i < GROUP_SUMS; i++)
		sum->sums[i] += more->sums[i];
	sum->longest_wait_ns = max_u64(sum->longest_wait_ns, more->longest_wait_ns);
}

void groups_rotate(struct group_table *table)
{
	struct group *group;

	vec_for_each(group, &table->all) {
		group_figures_add(&group->total, &group->open);
		group->open = (struct group_figures){ 0 };
	}
}

static void group_free(void *group)
{
	free(((struct group *)group)->cgroup);
	free(group);
}

void groups_drop_merged(struct group_table *table)
{
	struct group *group;
	size_t kept = 0;

	vec_for_each(group, &table->all) {
		if (group->owner.retention != RETENTION_MERGED) {
			table->all.items[kept++] = group;
			continue;
		}
		map_remove(&table->by_name, map_key_of(0, group->name), 0);
		group_free(group);
	}
	table->all.count = kept;
}

void groups_clear(struct group_table *table)
{
	map_clear(&table->by_name, NULL);
	vec_clear(&table->all, group_free);
}
