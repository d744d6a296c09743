// SPDX-License-Identifier: MIT
#include "records/budget.h"

#include <string.h>

const char *const item_names[ITEMS] = {
	[ITEM_USER] = "user",	  [ITEM_SYSTEM] = "system",   [ITEM_ONCPU] = "running",
	[ITEM_STEAL] = "steal",	  [ITEM_WAIT] = "waiting",    [ITEM_THROTTLED] = "throttled",
	[ITEM_LOCK] = "lock",	  [ITEM_DISK] = "disk",	      [ITEM_FAULT] = "fault",
	[ITEM_IO] = "io",	  [ITEM_STOPPED] = "stopped", [ITEM_OTHER] = "other",
	[ITEM_ASLEEP] = "asleep", [ITEM_PARKED] = "parked",   [ITEM_IDLE] = "idle",
	[ITEM_PEER] = "peer",	  [ITEM_RECLAIM] = "reclaim", [ITEM_MEMORY] = "memory",
};

/* The kernel's user and system time are on another clock, so they only give the proportion. */
static void add_times(struct budget *budget, const struct record *record)
{
	u64 oncpu_ns = record_number(record, F_oncpu_ns),
	    wait_ns = record_number(record, F_wait_ns);
	u64 steal_ns = min_u64(record_number(record, F_steal_ns), oncpu_ns);
	u64 throttled_ns = min_u64(record_number(record, F_throttled_ns), wait_ns);
	double user = (double)record_number(record, F_user_ns);
	double system = (double)record_number(record, F_system_ns);
	u64 ran_ns = oncpu_ns - steal_ns;
	u64 reclaim_ns = min_u64(record_number(record, F_reclaim_ns), ran_ns);
	u64 system_ns =
		system ? min_u64((u64)((double)ran_ns * system / (user + system)), ran_ns) : 0;

	system_ns = max_u64(system_ns, reclaim_ns);
	budget->thread_ns += record_number(record, F_thread_ns);
	budget->ns[user || system ? ITEM_USER : ITEM_ONCPU] += ran_ns - system_ns;
	budget->ns[ITEM_SYSTEM] += system_ns - reclaim_ns;
	budget->ns[ITEM_RECLAIM] += reclaim_ns;
	budget->ns[ITEM_STEAL] += steal_ns;
	budget->ns[ITEM_WAIT] += wait_ns - throttled_ns;
	budget->ns[ITEM_THROTTLED] += throttled_ns;
}

static enum budget_item item_for_reason(const char *reason)
{
	for (enum budget_item item = ITEM_LOCK; item <= ITEM_OTHER; item++)
		if (!strcmp(reason, item_names[item]))
			return item;
	return ITEM_IDLE;
}

enum budget_item record_item(const struct record *sleep)
{
	return record_has(sleep, F_reason) ? item_for_reason(record_text(sleep, F_reason)) :
					     ITEM_ASLEEP;
}

u64 record_blocked_ns(const struct record *record)
{
	return sat_sub(record_number(record, F_sleep_ns),
		       record_number(record, F_idle_ns) + record_number(record, F_peer_ns));
}

static void add_sleep(struct budget *budget, const struct record *record)
{
	enum budget_item item = record_item(record);
	u64 blocked_ns = record_blocked_ns(record);
	u64 rest_ns = record_number(record, F_sleep_ns) - blocked_ns;
	u64 peer_ns = min_u64(record_number(record, F_peer_ns), rest_ns);

	budget->ns[item] += blocked_ns;
	budget->ns[ITEM_PEER] += peer_ns;
	budget->ns[item == ITEM_LOCK ? ITEM_PARKED : ITEM_IDLE] += rest_ns - peer_ns;
}

bool budget_add(struct budget *budget, const struct record *record)
{
	if (record_is(record, T_budget))
		add_times(budget, record);
	else if (record_is(record, T_sleep))
		add_sleep(budget, record);
	else
		return false;
	return true;
}

struct budget budget_of_group(const struct record *group)
{
	const struct value *sleeps = record_get(group, F_sleeps);
	u64 rest_ns = record_number(group, F_sleep_ns);
	struct budget budget = { 0 };

	add_times(&budget, group);
	budget.ns[ITEM_PEER] = record_number(group, F_peer_ns);
	budget.ns[ITEM_IDLE] = record_number(group, F_idle_ns);
	for (size_t i = 0; i < sleeps->number; i++)
		budget.ns[item_for_reason(sleeps->texts[i])] += sleeps->counts[i];
	for (enum budget_item item = ITEM_LOCK; item < ITEMS; item++)
		rest_ns = sat_sub(rest_ns, budget.ns[item]);
	budget.ns[ITEM_ASLEEP] = rest_ns;
	return budget;
}

u64 budget_sum(const struct budget *budget, unsigned int items)
{
	u64 ns = 0;

	for (enum budget_item item = 0; item < ITEMS; item++)
		ns += items & ITEM_BIT(item) ? budget->ns[item] : 0;
	return ns;
}

u64 budget_busy_ns(const struct budget *budget)
{
	return budget_sum(budget, ITEM_BIT(ITEM_PEER) - 1);
}
