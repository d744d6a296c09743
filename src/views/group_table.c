// SPDX-License-Identifier: MIT
#include "views/group_table.h"

#include "records/budget.h"
#include "records/labels.h"
#include "records/machine.h"

// clang-format off
static const struct field row_fields[] = {
	NAME_FIELD(F_name), { F_processes }, { F_oncpu_ns }, { F_waiting }, { F_throttled }, { F_steal },
	{ F_disk }, { F_memory }, { F_rate }, { F_rss_bytes }, { F_traffic }, { F_rank }, { F_top },
};
// clang-format on

static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

/* The heaviest user of each of these keeps its row, however little time it lost. */
static const enum field_id uses[] = { F_oncpu_ns, F_traffic, F_rss_bytes };

/* Among groups that lost next to nothing, the busier come first. */
#define ONCPU_PARTS 100

static int keep_row(struct aggregator *rows, const struct record *group)
{
	struct record row = record_as(&row_type, group);
	struct budget budget = budget_of_group(group);
	bool has_reasons = record_has(group, F_sleeps);
	u64 span_ns = group->timeframe.ns;

	record_set(&row, F_waiting, budget.ns[ITEM_WAIT]);
	record_set(&row, F_throttled, budget.ns[ITEM_THROTTLED]);
	record_set(&row, F_steal, budget.ns[ITEM_STEAL]);
	record_set(&row, F_disk, value_if(has_reasons, budget_sum(&budget, DISK_ITEMS)));
	record_set(&row, F_memory, value_if(has_reasons, budget_sum(&budget, MEMORY_ITEMS)));
	record_set(&row, F_rate,
		   value_if(record_number(group, F_requests),
			    rate_of(record_number(group, F_requests), span_ns)));
	record_set(&row, F_traffic,
		   value_if(record_has(group, F_read_bytes),
			    mul_div(group_traffic(group), NS_PER_S, span_ns)));
	record_set(&row, F_rank,
		   budget_sum(&budget, LOST_ITEMS) +
			   record_number(group, F_oncpu_ns) / ONCPU_PARTS);
	return aggregator_add(rows, &row);
}

static void put_rows(const struct presenter_context *context, u64 span_ns)
{
	u64 most[ARRAY_SIZE(uses)] = { 0 };
	struct record row;

	for (size_t cursor = 0; aggregator_next(context->state, &row_type, &cursor, &row);)
		for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
			most[i] = max_u64(most[i], record_number(&row, uses[i]));
	for (size_t cursor = 0; aggregator_next(context->state, &row_type, &cursor, &row);) {
		for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
			if (!most[i] || record_number(&row, uses[i]) != most[i])
				continue;
			record_set(&row, F_top, 1);
			most[i] = 0;
		}
		row.timeframe = (struct timeframe){ context->scope, span_ns };
		sink_put(context->sink, &row);
	}
	aggregator_clear(context->state);
}

int present_groups(const struct presenter_context *context, const struct record *record)
{
	char text[MACHINE_PHRASE_SIZE];
	struct machine machine;

	if (record_closes(record))
		put_rows(context, record_number(record, F_span_ns));
	if (record_is(record, T_machine)) {
		machine = machine_of(record, record->timeframe.ns);
		put_remark(context, "%s", machine_phrase(text, &machine));
	}
	return record_is(record, T_group) ? keep_row(context->state, record) : 0;
}

// clang-format off
#define LOSS_COLUMN(heading, field) { heading, field, COLUMN_PERCENT, .optional = true }

const struct layout group_layouts[] = {
	REMARKS(.use = IN_BOTH, .leads = true),
	{
		.type = T_row, .use = IN_BOTH, .leads = true, .title = "Groups, by time lost",
		.rank_by = { F_rank }, .also_keep = F_top,
		.columns = {
			{ "GROUP", F_name, COLUMN_NAME }, { "PROCS", F_processes, COLUMN_COUNT },
			{ "ONCPU%", F_oncpu_ns, COLUMN_PERCENT }, { "WAIT%", F_waiting, COLUMN_PERCENT },
			LOSS_COLUMN("QUOTA%", F_throttled), LOSS_COLUMN("STEAL%", F_steal),
			LOSS_COLUMN("DISK%", F_disk), LOSS_COLUMN("MEM%", F_memory),
			{ "REQS", F_rate, COLUMN_RATE }, { "RSS", F_rss_bytes, COLUMN_BYTES },
			{ "IO/S", F_traffic, COLUMN_BYTES },
		},
	},
	{ 0 },
};
// clang-format on
