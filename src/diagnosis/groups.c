// SPDX-License-Identifier: MIT
#include "diagnosis/groups.h"

#include "util/text.h"

const struct group_facts *group_facts_named(const struct groups *groups, const char *name)
{
	return name ? map_get(&groups->by_name, map_key_of(0, name), 0) : NULL;
}

static struct group_facts *find_or_add(struct groups *groups, const char *name)
{
	struct group_facts *group = map_find_or_add(&groups->by_name, map_key_of(0, name), 0,
						    &groups->all, sizeof(*group));

	if (group && !*group->name)
		text_format(group->name, sizeof(group->name), "%s", name);
	return group;
}

static int add_group(struct groups *groups, const struct record *record)
{
	struct group_facts *group = find_or_add(groups, record_text(record, F_name));
	struct budget budget = budget_of_group(record);

	if (!group)
		return -ENOMEM;
	for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
		if (!strcmp(record_text(record, F_kind), group_kind_names[kind]))
			group->kind = kind;
	for (enum budget_item item = 0; item < ITEMS; item++)
		group->budget.ns[item] += budget.ns[item];
	group->oncpu_ns += record_number(record, F_oncpu_ns);
	group->low_priority_ns += record_number(record, F_low_priority_ns);
	group->rss_bytes = max_u64(group->rss_bytes, record_number(record, F_rss_bytes));
	group->traffic_bytes += group_traffic(record);
	group->requests += record_number(record, F_requests);
	group->request_ns += record_number(record, F_request_ns);
	if (group->cgroup || !record_has(record, F_cgroup))
		return 0;
	group->cgroup = strdup(record_text(record, F_cgroup));
	return group->cgroup ? 0 : -ENOMEM;
}

static int add_blame(struct groups *groups, const struct record *record)
{
	struct group_facts *waiter = find_or_add(groups, record_text(record, F_group));
	struct group_facts *holder = find_or_add(groups, record_text(record, F_by_group));
	u64 *ns = waiter && holder ? map_find_or_add(&waiter->behind, (uintptr_t)holder, 0, NULL,
						     sizeof(*ns)) :
				     NULL;

	if (!ns)
		return -ENOMEM;
	*ns += record_number(record, F_wait_ns);
	return 0;
}

int groups_add(struct groups *groups, const struct record *record)
{
	if (record_is(record, T_group))
		return add_group(groups, record);
	if (record_is(record, T_blame) && record_has(record, F_group) &&
	    record_has(record, F_by_group))
		return add_blame(groups, record);
	if (!record_is(record, T_machine))
		return 0;
	groups->machine_type = record->type;
	return aggregator_add(&groups->machine_sum, record);
}

void groups_settle(struct groups *groups, u64 timeframe_ns)
{
	struct record sum;

	if (aggregator_next(&groups->machine_sum, groups->machine_type, &(size_t){ 0 }, &sum))
		groups->machine = machine_of(&sum, timeframe_ns);
}

u64 group_wait_behind(const struct group_facts *waiter, const struct group_facts *holder)
{
	const u64 *ns = map_get(&waiter->behind, (uintptr_t)holder, 0);

	return ns ? *ns : 0;
}

static void facts_free(void *item)
{
	struct group_facts *group = item;

	free(group->cgroup);
	map_clear(&group->behind, free);
	free(group);
}

void groups_release(struct groups *groups)
{
	vec_clear(&groups->all, facts_free);
	map_clear(&groups->by_name, NULL);
	aggregator_clear(&groups->machine_sum);
}
