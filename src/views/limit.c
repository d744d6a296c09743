// SPDX-License-Identifier: MIT
/* The `limit` record: a cgroup's setting or a set of CPUs that held the target back. */
#include "views/fields.h"

static const struct field fields[] = {
	NAME_FIELD(F_resource), NAME_FIELD(F_cgroup), NAME_FIELD(F_setting),
	NAME_FIELD(F_value),	{ F_hits },	      { F_amount },
	{ F_unit, FIELD_TEXT }, { F_held_ns },	      { F_idle_ns },
	{ F_reclaimed },	{ F_refaults },	      GROUP_FIELD,
};

static const struct record_type type = RECORD_TYPE(T_limit, fields);

static struct value counted(u64 number)
{
	return value_if(number != NOT_COUNTED, number);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct limit *limit;

	vec_for_each(limit, &context->ledger->limits) {
		struct record record = { &type };

		record_set(&record, F_resource, limit->resource);
		record_set(&record, F_cgroup, limit->cgroup);
		record_set(&record, F_setting, limit->setting);
		record_set(&record, F_value, limit->value);
		record_set(&record, F_hits, counted(limit->hits));
		record_set(&record, F_amount, limit->amount);
		record_set(&record, F_unit, limit->unit);
		record_set(&record, F_held_ns, counted(limit->held_ns));
		record_set(&record, F_idle_ns, counted(limit->idle_ns));
		record_set(&record, F_reclaimed, counted(limit->reclaimed));
		record_set(&record, F_refaults, counted(limit->refaults));
		if (limit->group)
			record_set(&record, F_group, limit->group->name);
		sink_put(context->sink, &record);
	}
	return 0;
}

// clang-format off
const struct view limit_view = {
	.name = "limit",
	.put_records = put_records,
	.types = { &type },
	.layouts = LIST_OF(layout,
		{
			.type = T_limit, .title = "Limits that were hit", .rank_by = { F_held_ns, F_hits },
			.columns = {
				{ "SETTING", F_setting, COLUMN_NOTE }, { "VALUE", F_value, COLUMN_NAME },
				{ "HITS", F_hits, COLUMN_ID }, { "CGROUP", F_cgroup, COLUMN_TAIL },
			},
		}),
};
// clang-format on
