// SPDX-License-Identifier: MIT
/*
 * The `group` record: the budget, memory, disk traffic and requests of one unit, container, pod or
 * command. The `machine` record: what the whole machine had to spare meanwhile.
 */
#include "stats/call_class.h"
#include "views/fields.h"
#include "views/group_table.h"

// clang-format off
static const struct field fields[] = {
	NAME_FIELD(F_name), { F_kind, FIELD_TEXT }, { F_cgroup, FIELD_TEXT }, { F_processes },
	SUM_FIELD(F_thread_ns), SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_wait_ns), SUM_FIELD(F_throttled_ns),
	SUM_FIELD(F_steal_ns), SUM_FIELD(F_sleep_ns), SUM_FIELD(F_user_ns), SUM_FIELD(F_system_ns),
	SUM_FIELD(F_minor_faults), SUM_FIELD(F_major_faults), { F_wait_max_ns, FIELD_NUMBER, ROLE_MAX },
	SUM_FIELD(F_reclaim_ns), { F_sleeps, FIELD_COUNTS, ROLE_SUM }, SUM_FIELD(F_idle_ns),
	SUM_FIELD(F_peer_ns), SUM_FIELD(F_low_priority_ns), { F_rss_bytes }, SUM_FIELD(F_read_bytes),
	SUM_FIELD(F_write_bytes), SUM_FIELD(F_requests), SUM_FIELD(F_request_ns),
};

static const struct field machine_fields[] = {
	{ F_cpus }, SUM_FIELD(F_idle_ns), { F_memory_bytes }, { F_available_bytes, FIELD_NUMBER, ROLE_MIN },
	{ F_disks_busy_ns, FIELD_COUNTS, ROLE_SUM },
};
// clang-format on

static const struct record_type type = RECORD_TYPE(T_group, fields, .scoped = true);
static const struct record_type machine_type =
	RECORD_TYPE(T_machine, machine_fields, .scoped = true);

static void fill_budget(struct record *record, const struct ledger *ledger,
			const struct group_figures *figures)
{
	const u64 *sums = figures->sums;

	record_set(record, F_thread_ns, sums[GROUP_THREAD_NS]);
	record_set(record, F_oncpu_ns, sums[GROUP_ONCPU_NS]);
	record_set(record, F_wait_ns, (s64)sums[GROUP_WAIT_NS] > 0 ? sums[GROUP_WAIT_NS] : 0);
	record_set(record, F_throttled_ns, value_if(ledger->has_quotas, sums[GROUP_THROTTLED_NS]));
	record_set(record, F_steal_ns, value_if(ledger->has_steal, sums[GROUP_STEAL_NS]));
	record_set(record, F_sleep_ns, sums[GROUP_SLEEP_NS]);
	record_set(record, F_user_ns, value_if(ledger->has_usage, sums[GROUP_USER_NS]));
	record_set(record, F_system_ns, value_if(ledger->has_usage, sums[GROUP_SYSTEM_NS]));
	record_set(record, F_minor_faults, value_if(ledger->has_usage, sums[GROUP_MINOR_FAULTS]));
	record_set(record, F_major_faults, value_if(ledger->has_usage, sums[GROUP_MAJOR_FAULTS]));
	record_set(record, F_wait_max_ns, value_if(ledger->traced, figures->longest_wait_ns));
	record_set(record, F_reclaim_ns, value_if(ledger->has_reasons, sums[GROUP_RECLAIM_NS]));
	record_set(record, F_idle_ns, value_if(ledger->has_reasons, sums[GROUP_IDLE_NS]));
	record_set(record, F_peer_ns, value_if(ledger->has_requests, sums[GROUP_PEER_NS]));
}

static void put_group(const struct view_context *context, struct timeframe timeframe,
		      const struct group *group)
{
	const struct group_figures *figures = group_figures(group, timeframe.scope == SCOPE_TOTAL);
	const struct ledger *ledger = context->ledger;
	struct record record = { &type, .timeframe = timeframe };
	const u64 *sums = figures->sums;
	struct sleep_room room;

	/* A group that is only named as a holder of the CPU has no member. */
	if (!sums[GROUP_THREAD_NS] && !sums[GROUP_ONCPU_NS] && !group->processes)
		return;
	record_set(&record, F_name, group->name);
	record_set(&record, F_kind, group_kind_names[group->kind]);
	record_set(&record, F_cgroup, group->cgroup);
	record_set(&record, F_processes, group->processes);
	fill_budget(&record, ledger, figures);
	record_set(&record, F_sleeps,
		   ledger->has_reasons ? sleeps_by_reason(sums + GROUP_BLOCKED_NS, &room) :
					 value_null());
	record_set(&record, F_low_priority_ns, sums[GROUP_LOW_PRIORITY_NS]);
	record_set(&record, F_rss_bytes, group->rss_bytes);
	record_set(&record, F_read_bytes, value_if(ledger->has_traffic, sums[GROUP_READ_BYTES]));
	record_set(&record, F_write_bytes, value_if(ledger->has_traffic, sums[GROUP_WRITE_BYTES]));
	record_set(&record, F_requests, value_if(ledger->has_requests, sums[GROUP_REQUESTS]));
	record_set(&record, F_request_ns, value_if(ledger->has_requests, sums[GROUP_REQUEST_NS]));
	sink_put(context->sink, &record);
}

static void put_machine(const struct view_context *context, struct timeframe timeframe)
{
	const struct resources *resources = &context->ledger->resources;
	const struct resource_figures *figures =
		timeframe.scope == SCOPE_TOTAL ? &resources->total : &resources->latest;
	struct record record = { &machine_type, .timeframe = timeframe };
	const char *disks[MAX_DISKS];
	u64 busy_ns[MAX_DISKS];
	size_t count = 0;

	for (u32 at = 0; at < resources->disk_count; at++) {
		disks[count] = resources->disks[at];
		busy_ns[count] = figures->disk_busy_ns[at];
		count += !!busy_ns[count];
	}
	record_set(&record, F_cpus, resources->cpus);
	record_set(&record, F_idle_ns, figures->idle_ns);
	record_set(&record, F_memory_bytes, resources->memory_bytes);
	record_set(&record, F_available_bytes, figures->available_bytes);
	record_set(&record, F_disks_busy_ns, value_counts(disks, busy_ns, count));
	sink_put(context->sink, &record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct group *group;

	put_machine(context, timeframe);
	vec_for_each(group, &context->ledger->groups.all)
		put_group(context, timeframe, group);
	return 0;
}

// clang-format off
#define NAME_LABEL { "group", F_name, LABEL_GROUP }
#define GROUP_LABEL { "group", F_group, LABEL_GROUP }

/* A metric with no help is one that other runs have by `comm`. */
const struct view group_view = {
	.name = "group",
	.needs = NEEDS_GROUPS,
	.put_records = put_records,
	.types = { &type, &machine_type },
	.presenter = { sizeof(struct aggregator), present_groups, aggregator_clear },
	.layouts = group_layouts,
	.options = LIST_OF(option_spec,
		{ "groups", 0, OPTION_VIEW, .help = "show any target by unit, container or command" }),
	.metrics = LIST_OF(metric,
		{ "thread_seconds_total", T_group, F_thread_ns, NULL, { NAME_LABEL } },
		{ "oncpu_seconds_total", T_group, F_oncpu_ns, NULL, { NAME_LABEL } },
		{ "wait_seconds_total", T_group, F_wait_ns, NULL, { NAME_LABEL } },
		{ "throttled_seconds_total", T_group, F_throttled_ns, NULL, { NAME_LABEL } },
		{ "steal_seconds_total", T_group, F_steal_ns, NULL, { NAME_LABEL } },
		{ "user_seconds_total", T_group, F_user_ns, NULL, { NAME_LABEL } },
		{ "system_seconds_total", T_group, F_system_ns, NULL, { NAME_LABEL } },
		{ "reclaim_seconds_total", T_group, F_reclaim_ns, NULL, { NAME_LABEL } },
		{ "major_faults_total", T_group, F_major_faults, NULL, { NAME_LABEL } },
		{ "blame_seconds_total", T_blame, F_wait_ns, NULL,
		  { GROUP_LABEL, { "by_group", F_by_group, LABEL_GROUP } } },
		{ "request_duration_seconds", T_request, F_buckets, NULL, { GROUP_LABEL } },
		{ "request_queued_seconds_total", T_request, F_queued_ns, NULL, { GROUP_LABEL } },
		{ "stalls_total", T_stall, F_NONE, NULL, { GROUP_LABEL, { "cause", F_cause } } },
		{ "stall_seconds_total", T_stall, F_total_ns, NULL, { GROUP_LABEL, { "cause", F_cause } } },
		{ "blocked_seconds_total", T_group, F_sleeps, "Sleep time that was neither idle nor for a peer.",
		  { NAME_LABEL, { "reason", F_sleeps } } },
		{ "processes", T_group, F_processes, "Live processes.", { NAME_LABEL } },
		{ "resident_bytes", T_group, F_rss_bytes, "The sum of the processes' resident memory.", { NAME_LABEL } },
		{ "read_bytes_total", T_group, F_read_bytes, "Bytes read from storage.", { NAME_LABEL } },
		{ "written_bytes_total", T_group, F_write_bytes, "Bytes written for storage.", { NAME_LABEL } }),
	.comparisons = LIST_OF(comparison,
		{ T_group, .table = 10, .title = "Groups", .named_by = F_name,
		  .rules = { { F_oncpu_ns, RULE_BAD }, { F_wait_ns, RULE_BAD }, { F_throttled_ns, RULE_BAD },
			     { F_reclaim_ns, RULE_BAD } } }),
};
// clang-format on
